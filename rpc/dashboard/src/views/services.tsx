import { CircleStop, Radio, RotateCw } from "lucide";
import { write } from "../api/request";
import type { Service } from "../api/views";
import { href, path } from "../location";
import { Action } from "../ui/action";
import { Card, Empty, Header } from "../ui/page";
import { State } from "../ui/state";
import { Paged, Table } from "../ui/table";

function ServiceCard({ service }: { service: Service }) {
  const { name, run, job, state } = service;
  const route = path`/services/${name}`;
  return (
    <section class="card">
      <header>
        <h2>{name}</h2>
        <State state={state} />
        <div class="aside">
          <span>
            From run <a href={href(path`/runs/${run}`, { job })}>{run}</a>
          </span>
          <div class="actions">
            <Action
              small
              icon={RotateCw}
              label="Restart"
              title={`Restart ${name}?`}
              detail="Its replicas are stopped and started again."
              perform={() => write(`${route}/restart`)}
            />
            {state !== "stopped" && (
              <Action
                small
                icon={CircleStop}
                label="Stop"
                kind="danger"
                title={`Stop ${name}?`}
                detail="Its replicas are stopped, and stay so."
                perform={() => write(`${route}/stop`)}
              />
            )}
          </div>
        </div>
      </header>
      <Table
        rows={service.replicas ?? []}
        rowKey={({ index }) => index}
        columns={[
          ["Replica", ({ index }) => index],
          ["State", (replica) => <State state={replica.state} />],
          ["Worker", ({ worker }) => worker],
          ["Address", ({ address }) => address && <code>{address}</code>],
          ["Detail", ({ reason }) => <span class="muted">{reason}</span>, "wide"],
          ["Restarts", ({ restarts }) => restarts, "right"],
        ]}
      />
    </section>
  );
}

export function ServicesView() {
  const empty = (
    <Card>
      <Empty icon={Radio} title="No services yet" command="titan job submit service.yaml">
        A job with <code>type: service</code> and a <code>port</code> is kept running, and shows up here.
      </Empty>
    </Card>
  );
  return (
    <>
      <Header title="Services" lead="Processes that Titan keeps running." />
      <Paged<Service> route="/services" empty={empty}>
        {(services) => services.map((service) => <ServiceCard key={service.name} service={service} />)}
      </Paged>
    </>
  );
}
