import type { IconNode } from "lucide";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useMayWrite } from "../api/caller";
import { asRefusal, type Refusal } from "../api/request";
import { Store, useStore } from "../store";
import { Icon } from "./icon";
import { Failure } from "./page";

/** Runs one request at a time, and keeps why the last one failed. */
export function useRequest() {
  const [state, setState] = useState<{ busy?: boolean; error?: Refusal }>({});
  async function run(request: () => Promise<unknown>): Promise<void> {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await request();
      setState({});
    } catch (error) {
      setState({ error: asRefusal(error) });
    }
  }
  return { ...state, run, reset: () => setState({}) };
}

interface Question {
  label: string;
  title: string;
  /** What the action will do, for the person to confirm. */
  detail: string;
  kind?: "primary" | "danger";
  /** Fields whose values go to perform. They may depend on how the last try was refused. */
  fields?: (error?: Refusal) => ComponentChildren;
  perform: (form: FormData) => Promise<unknown>;
}

// The dialog is not the button's child, since a pushed update may remove the button while the person reads.
const question = new Store<Question | undefined>(undefined);
addEventListener("popstate", () => question.set(undefined));

/** A button that changes something after a confirmation. A viewer does not see it. */
export function Action(props: Question & { icon: IconNode; small?: boolean }) {
  if (!useMayWrite()) return null;
  return (
    <button
      type="button"
      class={`button ${props.kind === "primary" ? "primary" : ""} ${props.small ? "small" : ""}`}
      onClick={() => question.set(props)}
    >
      <Icon of={props.icon} />
      {props.label}
    </button>
  );
}

function Dialog({ label, title, detail, kind = "primary", fields, perform }: Question) {
  const dialog = useRef<HTMLDialogElement>(null);
  const request = useRequest();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    void request.run(() => perform(form).then(() => dialog.current?.close()));
  };
  return (
    <dialog ref={dialog} aria-labelledby="question" onClose={() => question.set(undefined)}>
      <form class="form" onSubmit={submit}>
        <h2 id="question">{title}</h2>
        <p class="muted">{detail}</p>
        {request.error && <Failure error={request.error} />}
        {fields?.(request.error)}
        <div class="actions">
          <button type="button" class="button" onClick={() => dialog.current?.close()}>
            Go back
          </button>
          <button type="submit" class={`button ${kind}`} aria-busy={request.busy}>
            {label}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** Shows the confirmation that an Action asks for. The page has one. */
export function Confirmation() {
  const asked = useStore(question);
  return asked ? <Dialog {...asked} /> : null;
}
