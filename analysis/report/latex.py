"""Tables as LaTeX. Users' names stay text."""

from pathlib import Path

from hepsift.storage import write_text

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "*": "{*}",
        "\n": " ",
    }
)


def write_latex(header: list[str], rows: list[list[str]], path: Path) -> None:
    def line(cells: list[str]) -> str:
        return (
            " & ".join(cell.translate(_LATEX).replace(" ± ", r" $\pm$ ") for cell in cells) + r" \\"
        )

    body = [r"\hline", line(header), r"\hline", *map(line, rows), r"\hline"]
    write_text(
        path,
        "\n".join([rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", *body, "\\end{tabular}\n"]),
    )
