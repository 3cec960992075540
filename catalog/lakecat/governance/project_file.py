"""What `lakecat.yaml` may hold."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, create_model, model_validator

from lakecat import attributes, values
from lakecat.declarations.fields import Address, Prose, Seconds, Severity, Strict, Text, Texts, checked, short_form
from lakecat.governance.channel_settings import Channel
from lakecat.policies.model import Arn, Grant, Policy, Role
from lakecat.semantics.model import Entity, Metric, Term

TimeLimit = Annotated[float, BeforeValidator(checked(values.time_limit), json_schema_input_type=str)]
Price = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Character = Annotated[
    str, BeforeValidator(lambda text: "\t" if text in ("tab", r"\t") else text), Field(pattern=r"^.$")
]
RowCount = Annotated[int, Field(ge=0, le=10_000)]
Encoding = Annotated[Text, AfterValidator(checked(values.encoding))]
_code = checked(lambda text: attributes.CODE.parse(text, "This"))
Code = Annotated[Text, AfterValidator(_code)]
Codes = Annotated[Text | list[Text], AfterValidator(checked(lambda texts: attributes.CODES.parse(texts, "This")))]


class Table(Strict):
    """The position of the table in a CSV file or a sheet."""

    skip: RowCount | None = None
    """The number of rows above the header, or above the data if there is no header. Blank rows count."""
    header: bool | None = None
    footer: RowCount | None = None
    """The number of rows below the data. Blank rows do not count."""
    decimal: Literal[".", ","] | None = None


class Dialect(Table):
    """The dialect of some text files or workbooks. lakecat detects any setting that you leave out."""

    delimiter: Character | None = None
    quote: Character | Literal[""] | None = None
    escape: Character | None = None
    """The character that escapes a quote inside a quoted field. Default: another quote."""
    encoding: Encoding | None = None
    sheets: dict[Text, Table] | None = None
    """Settings for individual sheets of a workbook, by sheet name."""


class Source(Strict):
    location: Address
    """A URL, or a path relative to this file's folder. Give a password as ${VARIABLE}."""
    include: Texts | None = None
    exclude: Texts | None = None
    dataset: Texts | None = None
    split: Texts | None = None
    anonymous: bool | None = None
    schema_registry: Address | None = None
    time_limit: TimeLimit | None = None
    footprints: bool | None = None
    """Whether a crawl reads geometries and raster masks, to make area searches more precise."""
    formats: Texts | None = None
    """The file formats to crawl, such as [parquet, csv], or `all`."""
    dialects: dict[Text, Dialect] | None = None
    """The dialects of text files or workbooks. Each key is a glob, such as '*.csv'."""
    encoding: Encoding | None = None
    """The encoding of files that are not Unicode and state none, such as a Shapefile that has lost its .cpg."""
    crawl_every: Seconds | None = None
    """How often the source should be crawled. Default: as often as it has been crawled so far."""
    encrypted: bool | None = None
    """Whether the source's data is encrypted at rest."""
    storage_per_tb_month: Price | None = None
    region: Code | None = None
    """The region where the data is stored, such as eu-west-1. It does not affect how lakecat connects."""

    _short_form = short_form("location", str)


class Person(Strict):
    name: Text | None = None
    email: Text | None = None
    roles: Texts | None = None
    attributes: dict[Text, Texts] | None = None
    """Attributes that policies can select people by, such as a region."""
    arn: Arn | None = None
    """The person's ARN in AWS, or `none` if they only assume roles. Default: the user of this name in --account."""


class Team(Strict):
    name: Text | None = None
    email: Text | None = None
    members: Texts | None = None


class Domain(Strict):
    description: Prose | None = None
    steward: Text | None = None
    review_every: Seconds | None = None
    """How often the steward must sign off access to the domain's sensitive data. Default: no review is due."""

    @model_validator(mode="after")
    def _check_reviewer(self) -> Self:
        if self.review_every and not self.steward:
            raise ValueError("`review_every` needs a `steward`, who does the review.")
        return self


class Region(Strict):
    covers: Annotated[Texts, AfterValidator(lambda texts: [_code(text) for text in texts])] | None = None
    """The regions inside this one. They need no entries of their own."""

    _short_form = short_form("covers", str, list)


class Purpose(Strict):
    description: Prose | None = None

    _short_form = short_form("description", str)


def _from_list(data: Any) -> Any:
    return dict.fromkeys(data) if isinstance(data, list) and all(isinstance(one, str) for one in data) else data


class Job(Strict):
    purpose: Code
    """What the job uses its inputs for, such as training."""


class Input(Strict):
    dataset: Text
    column: Text


_YAML_TYPES: dict[attributes.ValueType, Any] = {
    attributes.PROSE: Prose,
    attributes.SCORE: Annotated[float, Field(ge=0, le=1)],
    attributes.DATE: date,
    attributes.CRS: Annotated[Text | int, AfterValidator(checked(attributes.BY_NAME["crs"].parse))],
    attributes.COORDINATES: Annotated[
        Text | list[Text], AfterValidator(checked(attributes.BY_NAME["coordinates"].parse))
    ],
    attributes.DURATION: Seconds,
    attributes.CODE: Code,
    attributes.CODES: Codes,
    attributes.SCHEDULE: Annotated[Text, AfterValidator(checked(values.expectation))],
}


def _as_pairs(data: Any) -> Any:
    if isinstance(data, dict) and all(isinstance(value, str) for value in data.values()):
        return [f"{key}={value}" for key, value in data.items()]
    if not isinstance(data, list) or not all("=" in str(one) for one in data):
        raise ValueError("Give each key one value, as in {tier: gold}.")
    return data


_YAML_LISTS: dict[attributes.ValueType, Any] = {
    attributes.URL: Annotated[
        list[Annotated[Prose, AfterValidator(checked(attributes.BY_NAME["link"].parse))]],
        BeforeValidator(lambda data: [data] if isinstance(data, str) else data, json_schema_input_type=list[str] | str),
    ],
    attributes.PROPERTY: Annotated[
        list[Prose], BeforeValidator(_as_pairs, json_schema_input_type=dict[str, str] | list[str])
    ],
}


def _attributes_of(level: attributes.Level) -> Any:
    """A model with a key for each attribute that applies to a dataset, or to a column."""
    keys: dict[str, Any] = {}
    for one in (one for one in attributes.ATTRIBUTES if level in one.levels):
        single = Literal[one.type.choices] if one.type.choices else _YAML_TYPES.get(one.type, Text)
        if one.type in (attributes.START, attributes.END, attributes.DISTANCE, attributes.LICENSE):
            single = Annotated[Text, AfterValidator(checked(one.parse))]
        keys[one.key] = (
            (_YAML_LISTS.get(one.type, Texts) if one.plural else single) | None,
            Field(None, description=one.help),
        )
    return create_model("Attributes", __base__=Strict, **keys)


_ColumnAttributes, _DatasetAttributes = _attributes_of("column"), _attributes_of("dataset")


class Column(_ColumnAttributes):  # type: ignore[misc, valid-type]
    upstream: list[Input] | None = None
    """The columns that this column is derived from, if no tool reports its lineage."""


class Dataset(_DatasetAttributes):  # type: ignore[misc, valid-type]
    upstream: Texts | None = None
    """The datasets that this dataset is derived from, if no tool reports its lineage."""
    kind: Literal["dashboard", "chart", "map", "semantic model", "model", "external"] | None = None
    """Set this to create a dataset that no crawl will find, such as a dashboard."""
    columns: dict[Text, Column] | None = None

    @model_validator(mode="after")
    def _check_deprecation(self) -> Self:
        if self.lifecycle == "deprecated" and not (self.successor and self.deprecated_on):
            raise ValueError("A deprecation needs `successor` and `deprecated_on`. The successor may be `none`.")
        return self


class Defaults(_DatasetAttributes):  # type: ignore[misc, valid-type]
    """Default values, for datasets that get no value from anywhere else."""


def _for_all_datasets(data: Any) -> Any:
    is_flat = isinstance(data, dict) and any(not isinstance(value, dict | None) for value in data.values())
    return {"*": data} if is_flat else data


class Gazetteer(Strict):
    """A layer of boundaries. `--place` can then find its areas by name."""

    names: Texts = ["name"]
    """The columns that hold the names of the areas."""

    _short_form = short_form("names", str, list)


class Rule(Strict):
    sql: Text
    """A query on the catalog's views. It must return `dataset`, and may return `column_name` and `message`."""
    severity: Severity = "warning"
    message: Prose | None = None


class Waiver(Strict):
    rule: Text
    dataset: Text = "*"
    """A dataset's name, the ending of its name, or a glob."""
    column: Text | None = None
    reason: Prose
    until: date
    """The last day on which the waiver applies."""


class Acknowledgement(Strict):
    change: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern="^[0-9a-f]{10}$")]
    """The id that `lakecat diff` prints."""
    by: Texts
    reason: Prose | None = None


class Connection(Strict):
    """A database connection that a BI project or a pipeline uses."""

    source: Text
    """The crawled source that has the connection's tables."""

    _short_form = short_form("source", str)


class Mirror(Strict):
    of: Texts
    """The original of this copy. Each * stands for the same text as it does in the copy's name."""

    _short_form = short_form("of", str, list)


def _without_secret(location: str) -> str:
    if values.without_credentials(location) != location:
        raise ValueError("A secret does not belong in this file. Leave it out, or name a variable, as in ${PASSWORD}.")
    return location


class Pipeline(Strict):
    """What `lakecat run` ingests. The keys are the options of `lakecat ingest`."""

    location: Annotated[Address, AfterValidator(_without_secret)]
    """A path or a glob relative to this file's folder, or kafka://host/topic."""
    source: Text | None = None
    dialect: Text | None = None
    encoding: Encoding | None = None
    strict: bool | None = None
    python: bool | None = None

    _short_form = short_form("location", str)


class Run(Strict):
    """Settings for `lakecat run`."""

    publish: Annotated[Address, AfterValidator(_without_secret)] | None = None
    """The path or URL that each run pulls from first and publishes to last. Default: the last one used."""
    git_pull: bool | None = None
    """Whether each run starts with `git pull` in this file's folder. Default: false."""
    profile: bool | None = None
    """Whether each run profiles what it has crawled. Default: true."""
    every: Seconds | None = None
    """How often `serve --run` starts a run. Default: the shortest `crawl_every`, and at most an hour."""


class Catalog(Strict):
    """Where this catalog itself may be published."""

    allowed_regions: Codes
    locations: dict[Annotated[Address, AfterValidator(_without_secret)], Code] | None = None
    """The regions of folders and buckets that do not report their own. Paths are relative to this file's folder."""


class Prices(Strict):
    currency: Text | None = None
    storage_per_tb_month: Price | None = None
    job_per_hour: Price | None = None


class QueryLogs(Strict):
    close_after: Seconds | None = None
    """Remove a lineage edge once the query log has gone this long without the query that made it. Default: never."""


class Project(Strict):
    """lakecat.yaml. The `kind` of a section is what its entries are kept as."""

    project: Text | None = None
    """A name for this file and the files that it includes. Default: the file's path in its repository."""
    include: Texts = []
    """Other YAML files and contracts to read, as paths or globs relative to this file's folder."""
    sources: dict[Text, Source] = Field({}, json_schema_extra={"kind": "source"})
    connections: dict[Text, Connection] = Field({}, json_schema_extra={"kind": "connection"})
    """Maps connections to sources. Each key is a connection's name, or an address such as db.example.com:5432."""
    mirrors: dict[Text, Mirror] = Field({}, json_schema_extra={"kind": "mirror"})
    """Copies and their originals, as in {warehouse.raw.*: shop.public.*}. Columns are matched by name."""
    pipelines: dict[Text, Pipeline] = Field({}, json_schema_extra={"kind": "pipeline"})
    people: dict[Text, Person] = Field({}, json_schema_extra={"kind": "person"})
    teams: dict[Text, Team] = Field({}, json_schema_extra={"kind": "team"})
    roles: dict[Text, Role] = Field({}, json_schema_extra={"kind": "role"})
    """Settings for roles, such as an ARN. A role that needs no settings needs no entry."""
    domains: dict[Text, Domain] = Field({}, json_schema_extra={"kind": "domain"})
    regions: Annotated[
        dict[Code, Region], BeforeValidator(_from_list, json_schema_input_type=dict[str, Region | None] | list[str])
    ] = Field({}, json_schema_extra={"kind": "region"})
    """The valid region names, and the regions that each covers, as in {eu: [eu-west-1, eu-central-1]}."""
    purposes: Annotated[
        dict[Code, Purpose], BeforeValidator(_from_list, json_schema_input_type=dict[str, Purpose | None] | list[str])
    ] = Field({}, json_schema_extra={"kind": "purpose"})
    """The valid purpose names."""
    jobs: dict[Text, Job] = Field({}, json_schema_extra={"kind": "job"})
    """Settings for jobs. Each key is a job's name, its namespace/name, or a glob."""
    datasets: dict[Text, Dataset] = Field({}, json_schema_extra={"kind": "dataset"})
    """Attributes of datasets. Each key is a dataset's name, a unique ending of its name, a URI or a glob."""
    defaults: Annotated[
        dict[Text, Defaults], BeforeValidator(_for_all_datasets, json_schema_input_type=dict[str, Defaults] | Defaults)
    ] = Field({}, json_schema_extra={"kind": "default"})
    """Like `datasets`, but these values only fill gaps. Without a name or glob, they apply to every dataset."""
    places: dict[Text, Gazetteer] = Field({}, json_schema_extra={"kind": "gazetteer"})
    """Your own places for `--place`. Each key is the name of a dataset of boundaries."""
    terms: dict[Text, Term] = Field({}, json_schema_extra={"kind": "term"})
    """The glossary."""
    entities: dict[Text, Entity] = Field({}, json_schema_extra={"kind": "entity"})
    metrics: dict[Text, Metric] = Field({}, json_schema_extra={"kind": "metric"})
    rules: dict[Text, Rule] = Field({}, json_schema_extra={"kind": "rule"})
    waivers: list[Waiver] = Field([], json_schema_extra={"kind": "waiver"})
    acknowledgements: list[Acknowledgement] = Field([], json_schema_extra={"kind": "acknowledgement"})
    policies: dict[Text, Policy] = Field({}, json_schema_extra={"kind": "policy"})
    grants: list[Grant] = Field([], json_schema_extra={"kind": "grant"})
    channels: dict[Text, Channel] = Field({}, json_schema_extra={"kind": "channel"})
    query_logs: QueryLogs | None = Field(None, json_schema_extra={"kind": "query_logs"})
    run: Run | None = Field(None, json_schema_extra={"kind": "run"})
    catalog: Catalog | None = Field(None, json_schema_extra={"kind": "catalog"})
    prices: Prices | None = Field(None, json_schema_extra={"kind": "prices"})
