// The parts of a dataset's page that are lists.
import { useApi } from "../api.js";
import { Finding, WithNotes } from "../edit/notes.js";
import { undoColumn, useEditor } from "../edit/writing.js";
import * as format from "../format.js";
import { html } from "../html.js";
import { FromTo, Status } from "../parts/labels.js";
import { Card, Empty } from "../parts/states.js";
import { Listing, timeIn } from "../parts/table.js";

const code = (text) => text && html`<code>${text}</code>`;
const HOLDS = [
  ["Rows", (row) => format.number(row.row_count), "number"],
  ["Size", (row) => format.size(row.size_bytes), "number"],
  ["Modified", timeIn("modified_at"), "number"],
];
const NO_FILES = html`<${Empty} title="It has no files now">Crawl its source again to look for them.<//>`;

export function Partitions({ dataset, params }) {
  const keys = dataset.partition_keys.map((key) => [key, (row) => code(row.partition_values[key]) ?? html`<span class="muted">NULL</span>`]);
  return html`
    <${Card} title="Partitions">
      <${Listing} route="partitions" filters=${{ dataset: dataset.name }} params=${params} empty=${NO_FILES}
        columns=${[...keys, ["Files", (row) => format.number(row.file_count), "number"], ...HOLDS]} />
    <//>`;
}

export const Files = ({ dataset, params }) => html`
  <${Card} title="Files" aside=${html`<span class="muted">${dataset.grouping_reason}</span>`}>
    <${Listing} route="files" filters=${{ dataset: dataset.name }} params=${params} empty=${NO_FILES}
      columns=${[["File", (row) => code(row.uri.replace(`${dataset.uri}/`, ""))], ...HOLDS]} />
  <//>`;

function Problems({ dataset, params }) {
  const filters = { dataset: dataset.name };
  const any = useApi("crawl_problems", { ...filters, limit: 1 });
  return (any.error || any.data?.total > 0) && html`
    <${Card} title="What the crawl could not read">
      <${Listing} route="crawl_problems" filters=${filters} params=${params} pageName="problems_page"
        columns=${[["Where", (row) => code(row.uri)], ["Why", (row) => row.message, "wide"]]} />
    <//>`;
}

export const Quality = ({ dataset, params }) => html`
  <div class="stack">
    <${Card} title="Findings">
      <${WithNotes} filters=${{ dataset: dataset.name }}>
        <${Listing} route="findings" filters=${{ dataset: dataset.name }} params=${params} pageName="findings_page" keyOf=${(row) => row.finding_id} columns=${[
          ["Severity", (row) => html`<${Status} value=${row.severity} />`, "tight"],
          ["Rule", (row) => format.words(row.rule), "tight"],
          ["Column", (row) => code(row.column_name)],
          ["Finding", (row) => html`<${Finding} finding=${row} />`, "wide"],
        ]} empty=${html`<${Empty} title="No open findings">Nothing is known to be wrong with it.<//>`} />
      <//>
    <//>
    <${Card} title="Checks">
      <${Listing} route="check_results" filters=${{ dataset: dataset.name, is_latest: true }} params=${params} columns=${[
        ["Result", (row) => html`<${Status} value=${row.status} />`, "tight"],
        ["Check", (row) => row.check_name],
        ["Column", (row) => code(row.column_name)],
        ["Found", (row) => row.message ?? format.exactly(row.failures || null, "failing row")],
        ["Run by", (row) => row.origin],
        ["When", timeIn("checked_at"), "number"],
      ]} empty=${html`<${Empty} title="No check has been run on it">Give it a contract and run <code>lakecat check</code>, or ingest dbt's test results.<//>`} />
    <//>
    <${Problems} dataset=${dataset} params=${params} />
  </div>`;

export const History = ({ dataset, params }) => html`
  <div class="stack">
    <${Card} title="Schema history">
      <${Listing} route="schema_changes" filters=${{ dataset: dataset.name }} params=${params} size=${10} pageName="schema_page" columns=${[
        ["When", timeIn("changed_at"), "tight"],
        ["Column", (row) => code(row.column_name)],
        ["Change", (row) => html`${format.words(row.change)}${row.renamed_to && html`, possibly renamed to ${code(row.renamed_to)}`} ${row.is_breaking && html`<${Status} value="breaking" />`}`],
        ["Type", (row) => html`<${FromTo} from=${row.old_type} to=${row.new_type} />`],
      ]} empty=${html`<${Empty} title="Its schema has not changed">A crawl that finds a column added, dropped or retyped will list it here.<//>`} />
    <//>
    <${Card} title="All changes">
      <${Listing} route="changes" filters=${{ dataset: dataset.name }} params=${params} columns=${[
        ["When", timeIn("committed_at"), "tight"],
        ["What", (row) => html`${format.words(row.attribute)} ${code(row.column_name)}`],
        ["Value", (row) => html`<${FromTo} from=${row.old_value} to=${row.new_value} />`, "wide"],
        ["By", (row) => html`<span title=${row.command}>${row.actor} <span class="muted">${row.origin}</span></span>`, "tight"],
        undoColumn(useEditor()),
      ]} empty=${html`<${Empty} title="Nothing has changed" />`} />
    <//>
  </div>`;
