"""Finds secrets by their own format, or by the URL or command that they appear in."""

from collections.abc import Iterator

from medic.model.masking.escapes import QUOTE, Span
from medic.model.patterns import Regex

_GAP = r"""[\s"',\\]{1,12}+"""
_ARGUMENT = r"""((?<=')[^']++|(?<=")[^"]++|[^\s"']++)"""
_DATABASE = r"(?:postgres|postgresql|mysql|mariadb|mssql|mongodb|rediss?|amqps?)(?:\+\w{1,20})?"
_SHAPES = {
    "-----": [
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(.+?)(?:-----END |$)",
        r"(?<![\w+/=])([\w+/=]++) ?-----END [A-Z ]{0,20}PRIVATE KEY",
    ],
    "ya29. aiza gocspx- _pat_ glpat- wandb_v1_ pypi-age": [
        r"((?:ya29\.|AIza|GOCSPX-|github_pat_|glpat-|wandb_v1_|pypi-AgE|dckr_pat_)[\w.-]{16,}+)"
    ],
    "xox xapp- ghp_ gho_ ghu_ ghs_ ghr_ 1//0 eyj": [
        r"(?<![A-Za-z0-9])((?:xox[a-z]-|xapp-|gh[pousr]_|1//0|eyJ)[\w.-]{16,}+)"
    ],
    "sk- k_live_ k_test_": [
        r"(?<![A-Za-z0-9])((?:sk-|[sr]k_(?:live|test)_)(?=[\w-]{0,40}[A-Za-z0-9]{12})[\w-]{16,}+)"
    ],
    "hf_ api_org_ gsk_ npm_ r8_ akia asia": [
        r"((?:hf_|api_org_|gsk_|npm_|r8_)[A-Za-z0-9]{30,}+|(?:AKIA|ASIA)[A-Z0-9]{16,}+)"
    ],
    "hook": [
        r"(?:hooks\.slack\.com|discord\.com/api/webhooks|webhook\.office\.com)/([^\s\"'\\]++)"
    ],
    "bearer": [r"(?i)\bbearer ([\w.~+/=-]{16,}+)"],
    "</": [r"(?i)<(?:password|secret|token|api_?key)>([^<]{1,500}+)</"],
    "://": [
        # A password in a URL may hold any character, so it runs to the last `@`.
        r"""://[^\s/:\[]{0,200}+:(?!\d{1,5}[/?,"'])((?:(?!["'],)\S){1,300})@(?!sha256:)""",
        rf"{_DATABASE}://[^\s/:\[]{{0,200}}+:(?!\d{{1,5}}(?:/[\w-]*+)?(?:[\s?,\"']|$))"
        r"([^@]{1,100}+(?=@)|[^\s@/]{1,300}?(?=…|\.\.\.|$))",
        # The same, in a line that was truncated before the `@`.
        r"https?://[\w.%-]{1,200}+:(?!\d{1,5}(?!\w)|None|[{$<])([^\s@/]{1,300}?)(?:…|\.\.\.|$)",
        r"https?://([\w.~-]{20,300}+)(?::[^\s@/]{0,40}+)?@",
    ],
    "@tcp(": [r"(?<![\w.-])[\w.-]++:(\S{1,100}?)@tcp\("],
    "-": [
        rf"-(?<![\w-]-)(?:[a-zA-Z]{{0,4}}u|-(?:proxy-)?user=?|-auth=?)(?:{_GAP})?[\w.@$-]{{0,100}}+:"
        r"""(?!//|\d{1,5}(?:[\s"']|$))([^\s"']++)""",
        r"""-(?<![\w-]-)(?:u|-user)[ =]?(?:'[^\s:']{0,100}+:|"[^\s:"]{0,100}+:)([^"']++)""",
    ],
    "auth": [rf"\b(?:auth ?= ?|BasicAuth)\({QUOTE}[^\"']{{0,100}}+[\"'], ?{QUOTE}([^\"']++)"],
    "login sshpass": [
        rf"\bwandb{_GAP}login{_GAP}(?:--[\w=:/.-]{{1,100}}+{_GAP}(?:http\S{{1,100}}+ )?){{0,4}}"
        r"(?!-)((?=[\w-]{0,15}\d|[\w-]{16})[\w-]{8,}+)",
        rf"\blogin\({QUOTE}([\w-]{{16,}}+)",
        rf"\b(?:(?:docker|podman|registry|az){_GAP}login|sshpass)\b[^|;&]{{0,200}}?(?<![\w-])-p"
        rf"{_GAP}{_ARGUMENT}",
        r"\becho (?:-n )?([^|$]{1,300}?) ?\| ?[\w-]{1,20} (?:\w{1,20} )?login\b",
    ],
    "mysql": [rf"\bmysql\w{{0,5}} [^|;&]{{0,200}}?(?<![\w-])-p[\"']?+{_ARGUMENT}"],
    "redis-cli": [rf"\bredis-cli [^|;&]{{0,200}}?(?<![\w-])-a{_GAP}{_ARGUMENT}"],
}
"""Only a text that has one of the words, in any case, is searched with their patterns.

So each match must have one of them. A pattern's first group is the secret.
"""
_PATTERNS = {words: [*map(Regex, patterns)] for words, patterns in _SHAPES.items()}
_BY_WORD = [(word, each) for words, each in _PATTERNS.items() for word in words.split()]
_BASE64 = Regex(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{32,}+={0,2}")
_PEM_WIDTHS = (64, 70)
_MANGLED = Regex(r"_Z[A-Z]\w*+")
_QUOTA = Regex("Per(?:Project|Region|Zone|User|Minute|Day)")
_SYLLABLES = Regex("[a-z]{4,}")


def by_shape(text: str) -> Iterator[Span]:
    lower = text.lower()
    for pattern in {
        each: None for word, patterns in _BY_WORD if word in lower for each in patterns
    }:
        yield from (found.span(1) for found in pattern.finditer(text))
    # A C++ symbol looks as random as a key, and is the evidence of a mismatched library.
    without_symbols = _MANGLED.sub(lambda symbol: " " * len(symbol[0]), text)
    yield from (run.span() for run in _BASE64.finditer(without_symbols) if _is_random(run[0]))


def _is_random(run: str) -> bool:
    """Whether the text looks like a PEM line or an AWS key, not a digest, path or class name."""
    if _QUOTA.search(run):
        return False
    cases = min(sum(map(str.isupper, run)), sum(map(str.islower, run)))
    in_words = sum(map(len, _SYLLABLES.findall(run)))
    wordiest = 0.6 if len(run) in _PEM_WIDTHS else 0.4
    return cases > len(run) / 8 > run.count("/") and in_words < len(run) * wordiest
