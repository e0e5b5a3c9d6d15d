"""Says which role gives a workload the access that it was denied, and writes the command."""

import re
from collections.abc import Iterator, Sequence
from shlex import join

from medic.diagnosis.advice.roles import role_with
from medic.model.advice import Tip
from medic.model.base import Json, dig
from medic.model.diagnosis import Cause, Diagnosis
from medic.model.masking import mask
from medic.model.patterns import Regex

_PERMISSION = r"[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+"
_DENIED = Regex(
    rf"(?:(?:does not|doesn't|must) have |[Pp]ermissions?:? |[Rr]equire[sd] |IAM authority )"
    rf"""[\\'"`\[]{{0,3}}({_PERMISSION}(?:, ?{_PERMISSION}){{0,9}})\b(?![./@]\w)"""
    rf"""|['"]({_PERMISSION})\\?['"] permission"""
)
_WITHOUT_A_NAME = {
    "iam.serviceAccounts.actAs": Regex(r"permission to act as"),
    "serviceusage.services.use": Regex(r"required permission to use project"),
    "artifactregistry.repositories.downloadArtifacts": Regex(r"to access Artifact Registry"),
    "bigquery.tables.getData": Regex(r"permission to query table"),
}
_EMAIL = r"[a-z0-9][a-z0-9-]{0,62}@[a-z0-9.-]{1,100}\.gserviceaccount\.com"
_CALLER = Regex(r"([\w.+-]{1,100}@[\w.-]{1,100}\w)[`'\"\]]? (?:does|is|needs)")
_END = r"""(?=[/?\s\]'"`,:)\\]|\.(?:\s|$)|$)"""
_PROJECT_ID = r"([a-z][a-z0-9-]{4,28}[a-z0-9]|[0-9]{1,20})"
_BUCKET = Regex(
    r"(?:storage/v1/b/|/buckets/|gs://|/gcs/|b instance \[|to the bucket \\?\""
    r"|//storage\.googleapis\.com/(?!(?:storage|upload|download|batch|projects)/))"
    rf"([a-z0-9][a-z0-9._-]{{1,220}}[a-z0-9]){_END}"
)
_PROJECT = Regex(rf"(?:projects/|(?:permission in|to use|on resource) project ){_PROJECT_ID}{_END}")
_PROJECT_OF_DATA = Regex(rf"(?:Table|Dataset|Model) {_PROJECT_ID}:\w")
_SECRET = Regex(rf"projects/{_PROJECT_ID}/secrets/(\w[\w-]{{0,254}}){_END}", re.ASCII)
_REPOSITORY = Regex(
    rf"projects/{_PROJECT_ID}/locations/([a-z0-9-]{{2,40}})/repositories/([a-z][\w-]{{0,62}}){_END}",
    re.ASCII,
)
_ACTED_AS = Regex(rf"(?:service_account: |[Aa]ccount:? [`'\"]?|Accounts/)({_EMAIL})")
_AGENT = "service-{0}@gcp-sa-aiplatform.iam.gserviceaccount.com"
_CUSTOM_CODE_AGENT = "service-{0}@gcp-sa-aiplatform-cc.iam.gserviceaccount.com"
_GOOGLES_OWN = (
    r"service-{0}@gcp-sa-(aiplatform(-cc|-re|-vm)?|vertex-\w+)\.iam\.gserviceaccount\.com"
    r"|{0}-compute@developer\.gserviceaccount\.com"
)
_SOME_ACCOUNT = "ACCOUNT"


def grant_tips(found: Diagnosis, specs: Sequence[Json]) -> Iterator[Tip]:
    """`specs` are the failed job or deployed model, and its parent, where known."""
    if found.cause not in (Cause.PERMISSION, Cause.IMAGE_PULL):
        return
    denials = [(line, names) for line in found.draft.lines if (names := _permissions(line))]
    for line, names in denials:
        # A caller with no credentials needs those, and not a role.
        if "nonymous" not in line and (role := role_with(names)):
            yield _tip(line, names, role, specs, is_pull=found.cause is Cause.IMAGE_PULL)
            return


def _permissions(line: str) -> list[str]:
    if denied := _DENIED.search(line):
        return re.findall(_PERMISSION, denied[1] or denied[2])
    return [name for name, words in _WITHOUT_A_NAME.items() if words.search(line)]


def _tip(line: str, names: list[str], role: str, specs: Sequence[Json], *, is_pull: bool) -> Tip:
    account, place = _account(line, specs, is_pull), _place(line, role)
    if caller := _CALLER.search(line):
        who = f"`{caller[1]}`"
    elif account not in (None, _SOME_ACCOUNT):
        who = f"`{account}`"
    else:
        who = "The account that made the call"
    say = f"{who} lacks `{', '.join(names)}`, which `{role}` gives."
    command = None
    if account and place:
        group, name, *options = place
        member = f"--member=serviceAccount:{account}"
        words = ["gcloud", *group.split(), "add-iam-policy-binding", name, *options]
        command = join([*words, member, f"--role={role}"])
        command = command if mask(command) == command else None
    if command:
        say += " If it should have this access, an owner can run this command"
        say += f", with that account for {_SOME_ACCOUNT}." if account == _SOME_ACCOUNT else "."
    return Tip(say=say, command=command, quotes=True, is_literal=True)


def _place(line: str, role: str) -> tuple[str, ...] | None:
    """Returns the gcloud group, the resource and its options, for the narrowest grant."""
    service = role.removeprefix("roles/").partition(".")[0]
    if service == "storage":
        buckets = set(_BUCKET.findall(line))
        return ("storage buckets", f"gs://{min(buckets)}") if len(buckets) == 1 else None
    if service == "iam":
        # On a project, these roles would let the caller become any of its accounts.
        accounts = set(_ACTED_AS.findall(_CALLER.sub("", line)))
        return ("iam service-accounts", min(accounts)) if len(accounts) == 1 else None
    if service == "secretmanager":
        secret = _SECRET.search(line)
        return ("secrets", secret[2], f"--project={secret[1]}") if secret else None
    if service == "artifactregistry" and (at := _REPOSITORY.search(line)):
        return "artifacts repositories", at[3], f"--location={at[2]}", f"--project={at[1]}"
    # BigQuery's URL names the project that pays for a query, which may not hold the data.
    is_data = role.startswith("roles/bigquery.data")
    projects = set((_PROJECT_OF_DATA if is_data else _PROJECT).findall(line))
    return ("projects", min(projects)) if len(projects) == 1 else None


def _account(line: str, specs: Sequence[Json], is_pull: bool) -> str | None:
    """A program can print any account, so one that the job does not run as gets no command."""
    specified = (dig(e, "jobSpec.serviceAccount") or e.get("serviceAccount") for e in specs)
    own = str(next(filter(None, specified), ""))
    projects = (re.match(r"projects/([0-9]+)/", str(each.get("name"))) for each in specs)
    number = next((each[1] for each in projects if each), None)
    if not (caller := _CALLER.search(line)):
        # Vertex AI's service agent pulls the image, whichever account the workload runs as.
        usual = _AGENT.format(number) if is_pull else own
        if not usual and any("jobSpec" in each for each in specs):
            usual = _CUSTOM_CODE_AGENT.format(number)
        is_known = number or usual == own
        return usual if is_known and re.fullmatch(_EMAIL, usual) else _SOME_ACCOUNT
    named = caller[1]
    is_googles = re.fullmatch(_GOOGLES_OWN.format(number or "[0-9]+"), named)
    is_trusted = named == own or is_googles or not any(specs)
    return named if is_trusted and re.fullmatch(_EMAIL, named) else None
