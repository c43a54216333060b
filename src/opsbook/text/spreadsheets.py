"""Text that a spreadsheet will show as it is, and not run as a formula."""

from string import whitespace


def as_text(text: str) -> str:
    """Puts a quote before what could start a formula. Text that looks guarded gets one too, for `from_text`."""
    could_be_formula = text.lstrip("'" + whitespace).startswith(("=", "+", "-", "@"))
    return f"'{text}" if could_be_formula else text


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    guarded = cell.startswith("'") and as_text(cell[1:]) == cell
    return cell[1:] if guarded else cell
