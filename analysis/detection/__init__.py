"""Tests of whether data differs from its background, which need no model of the signal."""
