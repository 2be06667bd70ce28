"""Multiplications and additions, as LAPACK Working Note 41 counts them."""

Counts = tuple[float, float]


def flops(counts: Counts, is_complex: bool) -> int:
    multiplications, additions = counts
    return round(6 * multiplications + 2 * additions if is_complex else multiplications + additions)


def potrf(m: int, n: int) -> Counts:
    return n**3 / 6 + n**2 / 2 + n / 3, n**3 / 6 - n / 6


def getrf(m: int, n: int) -> Counts:
    m, n = max(m, n), min(m, n)
    cubic = m * n**2 / 2 - n**3 / 6
    return cubic + m * n / 2 - n**2 / 2 + 2 * n / 3, cubic - m * n / 2 + n / 6


def geqrf(m: int, n: int) -> Counts:
    if m > n:
        shared = m * n**2 - n**3 / 3 + n**2 / 2
        return shared + m * n + 23 * n / 6, shared + 5 * n / 6
    shared = n * m**2 - m**3 / 3 - m**2 / 2
    return shared + 2 * m * n + 23 * m / 6, shared + m * n + 5 * m / 6
