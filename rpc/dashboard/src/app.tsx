import { TriangleAlert } from "lucide";
import { useEffect, useErrorBoundary } from "preact/hooks";
import { CallerContext } from "./api/caller";
import { watchChanges } from "./api/events";
import { useLive } from "./api/live";
import { challenge } from "./api/request";
import type { Caller } from "./api/views";
import { useAddress, useParameter } from "./location";
import { RunView } from "./run/run";
import { Shell } from "./shell";
import { useStore } from "./store";
import { Confirmation } from "./ui/action";
import { Empty } from "./ui/page";
import { AttentionView } from "./views/attention";
import { OverviewView } from "./views/overview";
import { RunsView } from "./views/runs";
import { SchedulesView, ScheduleView } from "./views/schedules";
import { ServicesView } from "./views/services";
import { SignIn } from "./views/signin";
import { SubmitView } from "./views/submit";
import { WorkflowsView, WorkflowView } from "./views/workflows";

/** The view at a path. The server has the same list in handler.go, and refuses other paths. */
function View({ pathname }: { pathname: string }) {
  const [, section, name] = pathname.split("/").map(decodeURIComponent);
  switch (section) {
    case "attention":
      return <AttentionView />;
    case "runs":
      return name ? <RunView id={name} /> : <RunsView />;
    case "schedules":
      return name ? <ScheduleView name={name} /> : <SchedulesView />;
    case "workflows":
      return name ? <WorkflowView name={name} /> : <WorkflowsView />;
    case "services":
      return <ServicesView />;
    case "submit":
      return <SubmitView />;
    default:
      return <OverviewView />;
  }
}

/** Keeps a fault in one view from taking the side bar with it. */
function GuardedView({ pathname }: { pathname: string }) {
  const [error] = useErrorBoundary((thrown) => console.error(thrown));
  if (error) {
    return (
      <Empty icon={TriangleAlert} title="This view failed">
        {String(error)}
      </Empty>
    );
  }
  return <View pathname={pathname} />;
}

function Dashboard() {
  const { pathname } = useAddress();
  const caller = useLive<Caller>("/whoami", { stale: true }).data;
  useEffect(watchChanges, []);
  return (
    <CallerContext.Provider value={caller}>
      <Shell caller={caller}>
        <GuardedView key={pathname} pathname={pathname} />
      </Shell>
      <Confirmation />
    </CallerContext.Provider>
  );
}

export function App() {
  const refusal = useStore(challenge);
  const tenant = useParameter("tenant");
  return refusal ? <SignIn refusal={refusal} /> : <Dashboard key={tenant} />;
}
