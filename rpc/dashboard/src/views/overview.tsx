import { Cpu, Crown } from "lucide";
import { useLive } from "../api/live";
import type { Cluster, Page, Run, Server, Worker } from "../api/views";
import { href, useParameter } from "../location";
import { number, plural } from "../ui/format";
import { Icon } from "../ui/icon";
import { Card, Empty, Header, Loaded, tags, Warning } from "../ui/page";
import { State } from "../ui/state";
import { Pager, Table } from "../ui/table";
import { Attention } from "./attention";
import { Meters } from "./meters";
import { noRuns, RunTable } from "./runs";

function resilience({ leader, tolerance }: Cluster): string {
  if (!leader) return "No leader";
  return tolerance > 0 ? `Can lose ${plural(tolerance, "server")}` : "Cannot lose a server";
}

function release({ version, format }: Server): string {
  return `Release ${version}${format ? `, up to format ${format}` : ""}`;
}

function Format({ cluster: { format, servers } }: { cluster: Cluster }) {
  const supported = servers?.length ? Math.min(...servers.map((server) => server.format ?? 0)) : 0;
  return (
    <span id="format">
      Format {format}
      {supported > format && (
        <>
          {" "}
          (for {supported}, run <code>titan cluster upgrade</code>)
        </>
      )}
    </span>
  );
}

function Role({ server }: { server: Server }) {
  if (server.role !== "leader") return <span class="muted">{server.role}</span>;
  return (
    <span class="leader">
      <Icon of={Crown} />
      leader
    </span>
  );
}

function Health({ server }: { server: Server }) {
  return (
    <>
      <State state={server.healthy ? "healthy" : "unhealthy"} />
      {server.disk && <div class="muted">Disk: {server.disk}</div>}
    </>
  );
}

function Servers({ cluster }: { cluster: Cluster }) {
  return (
    <Card
      title="Servers"
      aside={
        <span>
          <Format cluster={cluster} /> · {resilience(cluster)}
        </span>
      }
    >
      <Table
        rows={cluster.servers ?? []}
        rowKey={(server) => `${server.name}/${server.address}`}
        columns={[
          ["Name", (server) => <strong title={release(server)}>{server.name}</strong>],
          ["Role", (server) => <Role server={server} />],
          ["Health", (server) => <Health server={server} />],
          ["Address", (server) => <span class="muted">{server.address}</span>],
          ["Lag", (server) => <span title="Log entries behind the leader">{number(server.lag)}</span>, "right"],
        ]}
      />
    </Card>
  );
}

function Load({ worker }: { worker: Worker }) {
  return (
    <span class="progress short">
      <span class="bar">
        <span class="tone-busy" style={{ width: `${(100 * worker.running) / worker.slots}%`, minWidth: "0" }} />
      </span>
      <span class="muted">
        {worker.running} / {worker.slots}
      </span>
    </span>
  );
}

function Workers({ workers }: { workers: Worker[] }) {
  const pageSize = 10;
  const from = Number(useParameter("workers")) || 0;
  const shownTags = (worker: Worker) => (
    <span class="tags">
      {tags(worker.tags?.filter((tag) => tag !== `host:${worker.name.toLowerCase()}`))}
      {worker.exclusive && <span class="faint">exclusive</span>}
      {worker.reason && <span class="muted">{worker.reason}</span>}
    </span>
  );
  return (
    <Card title="Workers" aside={workers.length > 0 && plural(workers.length, "worker")}>
      {workers.length === 0 ? (
        <Empty
          icon={Cpu}
          title="No worker has joined"
          command={`titan worker --data-dir worker --join ${location.host}`}
        >
          Jobs stay queued until one does.
        </Empty>
      ) : (
        <Table
          rows={workers.slice(from, from + pageSize)}
          rowKey={(worker) => worker.name}
          columns={[
            ["Name", (worker) => <strong>{worker.name}</strong>],
            ["State", (worker) => <State state={worker.state} />],
            ["Slots in use", (worker) => <Load worker={worker} />],
            ["Tags", shownTags, "wide"],
          ]}
        />
      )}
      <Pager parameter="workers" next={from + pageSize < workers.length ? String(from + pageSize) : undefined} />
    </Card>
  );
}

export function OverviewView() {
  const cluster = useLive<Cluster>("/cluster", {}, 2000);
  const runs = useLive<Page<Run>>("/runs", { limit: 5 });
  return (
    <>
      <Header title="Overview" />
      <Meters cluster={cluster.data} />
      <Attention />
      <Loaded live={cluster}>
        {(status) => (
          <div class="columns">
            <Servers cluster={status} />
            <Workers workers={status.workers ?? []} />
          </div>
        )}
      </Loaded>
      <Card title="Recent runs" aside={<a href={href("/runs")}>Show all</a>}>
        <Warning text={runs.data?.warning} />
        <Loaded live={runs}>{({ items }) => (items.length > 0 ? <RunTable runs={items} /> : noRuns)}</Loaded>
      </Card>
    </>
  );
}
