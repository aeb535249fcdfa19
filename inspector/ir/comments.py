def carry_comments(original: str, printed: str) -> str:
    return printed
