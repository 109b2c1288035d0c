// The documents that the page reads. `report/src/view` and the coordinator's `api/dashboard.rs` write them.

interface Counts {
  held: number;
  violated: number;
  failed: number;
  skipped: number;
}
interface Covered {
  covered: number;
  total: number;
}

interface Status {
  id: string;
  name: string;
  state: string;
  phase: string;
  progress: number;
  message: string;
  ended: boolean;
  groups: Counts | null;
  findings: number;
  mutants_total: number;
  mutants_killed: number;
  submitted_at: number;
  submitter: string;
  running: number;
  cursor: number;
}
interface Member {
  name: string;
  pool: string;
  jobs: number;
  running: number;
  tasks_done: number;
  memory: number;
  gpus: number;
  labels: Record<string, string>;
  draining: boolean;
}
interface Pool {
  name: string;
  workers: number;
  cores: number;
  busy_cores: number;
  gpus: number;
  running_tasks: number;
  queued_tasks: number;
  queued_seconds: number;
  wanted_workers: number;
}
interface Cluster {
  version: string;
  only: string | null;
  campaigns: Status[];
  campaign_count: number;
  workers: Member[];
  pools: Pool[];
}

interface Moment {
  cursor: number;
  seconds: number;
  groups: Counts;
  phase: string;
  calls: number;
  findings: number;
  killed: number;
  lines: Covered;
  branches: Covered;
}
interface Relation extends Counts {
  name: string;
  about: string | null;
  expect: string | null;
  is_over_allowance: boolean;
  killed: number | null;
  mutation_score: number | null;
}
interface ListedFinding {
  id: string;
  relation: string | null;
  kind: string;
  class: string | null;
  place: string;
  is_external: boolean;
  count: number;
  cause: string | null;
  source: string | null;
  fails: boolean;
  remark: string | null;
}
interface ListedFile {
  path: string;
  lines: Covered | null;
  branches: Covered | null;
  killed: number;
  survived: number;
}
interface Parameter {
  name: string;
  bins: { low: number; high: number; groups: number; violated: number }[];
}

interface Summary {
  id: string;
  name: string;
  seed: string;
  digest: string;
  state: string;
  verdict: string;
  tone: string;
  error: string | null;
  seconds: number;
  count: number;
  ended_by: string | null;
  checks: Counts;
  unfinished: number;
  unit: string;
  tests: { passed: number; failed: number; skipped: number } | null;
  relations: Relation[];
  findings: ListedFinding[];
  files: ListedFile[];
  coverage: { lines: Covered; branches: Covered } | null;
  criteria: [string, { covered: number; total: number | null }][];
  neural: { sources: number; failing_sources: number; guided: boolean; lines: [string, string][] } | null;
  search: {
    efforts: string[];
    unreached: {
      file: string;
      line: number;
      condition: string;
      outcome: boolean;
      infeasible: boolean;
      nearest: string | null;
    }[];
    total: number;
  } | null;
  selection: {
    biased: boolean;
    relations: { name: string; unbiased: { groups: number; violated: number }; parameters: Parameter[] }[];
  } | null;
  has_analysis: boolean;
  mutation: {
    asides: string[];
    total: number;
    valid: number;
    killed: number;
    survived: number;
    score: number | null;
    min_score: number | null;
    mode: string;
  } | null;
  baseline: string | null;
  executions: { run: number; reused: number };
  warnings: string[];
  overrides: string[];
  packages: Record<string, string>;
  python: string | null;
  history: Moment[];
}

type Picture = { url: string } | { width: number; height: number; rgb: string };
interface Shown {
  name: string;
  kind: string;
  /** Plain and marked text in turn. */
  pieces: string[];
  is_cut: boolean;
  is_a_file: boolean;
  picture: Picture | null;
  /** The part that has it as a file. */
  whole: string | null;
  partner?: number;
  note?: string | null;
}
interface Pair {
  left: Shown[];
  right: Shown[];
}
interface Example {
  index: string;
  label: string | null;
  message: string | null;
  lets: Shown[];
  inputs: Pair;
  outputs: Pair;
}
interface Finding extends ListedFinding {
  about: string | null;
  expect: string | null;
  schedule: string | null;
  shrunk: boolean;
  replay: string | null;
  examples: Example[];
  files: FindingFile[];
}
interface FindingFile {
  name: string;
  text: string;
}
interface WholeValue {
  name: string;
  text?: string;
  base64?: string;
}

type MutantRow = [id: string, fate: string, file: number | null, line: number | null, kills: [number, number][]];
type KillTable = [chunk: number, rows: MutantRow[]];
interface Analysis {
  relations: { name: string; cost: string | null; paths: number | null; rate: number | null; is_chosen: boolean }[];
  advice: [title: string, words: string][];
  order: { relation: string; killed: number }[];
  clusters: string[][];
  pairs: { a: string; b: string; jdmr: number; dsmr: number | null }[];
}

interface MutantDetails {
  duplicate_of: string | null;
  /** By relation. */
  fdr: (number | null)[];
  diff: string;
  why: string | null;
  change: { input: string; original: string; mutant: string } | null;
}

type Survivor = [
  position: number,
  fate: string,
  line: number,
  column: number,
  endLine: number,
  endColumn: number,
  replacement: string,
];
interface SourceFile {
  text: string | null;
  killed: Record<number, number>;
  survivors: Survivor[];
  coverage: {
    covered_lines: number[];
    missing_lines: number[];
    missing_branches: [number, number][];
    numbered_branches: boolean;
  } | null;
}
