"""Takes passwords, keys and signatures out of a statement, before anything else sees it."""

import re

from lakecat_crawlers.common import credentials
from lakecat_crawlers.sql.syntax.lexer import CLOSERS, OPENERS, Lexeme, Lexemes, key_at, string

BLANK = string("?")

_SECRET_WORD = (
    r"passw(?:or)?d|pwd|passphrase|secret|token|credential|signature|authorization"
    r"|(?:api|access|account|private|master|encryption)[_.-]?key"
)
_SECRET_NAME = re.compile(rf"{_SECRET_WORD}|^(?:key_id|sas|conn\w*)$", re.I)
_SECRET_TEXT = re.compile(
    rf"(?:{_SECRET_WORD}|\bsig)[\w.-]{{0,40}}[\"']?\s{{0,9}}[=:]\s{{0,9}}\S"
    r"|^(?:Bearer|Basic) [\w.+/=-]{12}|PRIVATE KEY-|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|^(?!mailto:)(?:jdbc:[\w:]{1,30}:)?\w{1,99}[:/][^\s/@]{1,99}@[\w/(]",  # user:password@host, with no scheme
    re.I,
)
# Azure writes container@account, which is no login. A password may hold a slash, but is no port.
_LOGIN = re.compile(r"(?<=://)(?:[^/:@\s]{0,200}:(?!\d+/)[^@\s]{0,300}@(?:[^/@\s]{0,200}@)*|[^/@\s]{1,300}@)")
_AZURE = re.compile(r"(?:abfss?|wasbs?|az|azure)://[^/:@]*@", re.I)
_QUERY = re.compile(r"\?(?=[^/?\s=]{0,200}=|[\w%-]{16}[\w%-]*$)[^\s]*")
_CONNECTING = re.compile(
    r"dblink\w*|open(?:rowset|datasource)|(?:postgres|mysql|odbc)\w*|remote\w*|jdbc|mongodb|redis|azureblobstorage"
    r"|(?:s3|gcs|url|iceberg|deltalake|hudi)(?:cluster)?|\w*crypt\w*|hmac\w*|pgp_\w+|http\w*",
    re.I,
)
_PLAIN_URL = re.compile(r"(?:s3a?|gs|https?|hdfs)://")


def without_secrets(text: str) -> str:
    """The text without the login and query string of any URL in it."""
    if "://" not in text:
        return text
    return _QUERY.sub("", text if _AZURE.match(text) else _LOGIN.sub("", text))


def without_credentials(statement: Lexemes) -> Lexemes:
    result = []
    # For each open bracket: whether it is inside the arguments of a function that takes a login or a key.
    connecting = [False]
    for index, lexeme in enumerate(statement):
        if lexeme.key in OPENERS:
            connecting.append(connecting[-1] or bool(_CONNECTING.fullmatch(key_at(statement, index - 1))))
        elif lexeme.key in CLOSERS and len(connecting) > 1:
            connecting.pop()
        elif lexeme.kind == "string":
            lexeme = _cleared(lexeme, connecting[-1], _is_named_secret(statement, index))
        elif lexeme.kind == "quoted":
            name = credentials.name_without_credentials(without_secrets(lexeme.text[1:-1]))
            lexeme = lexeme._replace(text=lexeme.text[0] + name + lexeme.text[-1])
        result.append(lexeme)
    return result


def _cleared(literal: Lexeme, is_connecting: bool, is_named_secret: bool) -> Lexeme:
    value = without_secrets(literal.value)
    is_folder = "/" in value and not re.search(r"[\s;&]", value) and "=" in value and "?" not in value
    if is_named_secret or (is_connecting and not _PLAIN_URL.match(value)):
        return BLANK
    # A partition such as token=eth/ only looks like a setting.
    if _SECRET_TEXT.search(value) and not (is_folder and re.search(r"/\w+=[^/]*/", value)):
        return BLANK
    if credentials.without_credentials(value) != value:
        return BLANK
    return literal if value == literal.value else string(value.rstrip("\\"))


def _is_named_secret(statement: Lexemes, index: int) -> bool:
    """Whether a literal is assigned to, or compared with, something that is called a password or the like."""
    before = index - 1
    if key_at(statement, before) in ("=", "=>", ":=", ":", "<>", "!=", "(") or (
        key_at(statement, before) == "," and statement[before - 1].kind == "string"
    ):
        before -= 1
    elif before < 0 or statement[before].kind == "sign":
        return False
    name = statement[before].value
    return before >= 0 and len(name) < 80 and "/" not in name and bool(_SECRET_NAME.search(name))
