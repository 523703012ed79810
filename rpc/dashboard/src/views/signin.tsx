import { challenge, type Refusal, token } from "../api/request";
import { Command, Failure } from "../ui/page";

export function SignIn({ refusal }: { refusal: Refusal }) {
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    token.set(String(new FormData(event.target as HTMLFormElement).get("token")).trim());
    challenge.set(undefined);
  };
  return (
    <main class="signin">
      <form class="card form" onSubmit={submit}>
        <img src="/assets/icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to Titan</h1>
        <p class="muted">The token is kept in this tab only.</p>
        {token.value && <Failure error={refusal} />}
        <label class="field">
          <span>Token</span>
          <input name="token" type="password" autocomplete="current-password" pattern="\s*[!-~]+\s*" required />
        </label>
        <button type="submit" class="button primary">
          Sign in
        </button>
        <p class="muted">An admin can make one:</p>
        <Command text="titan token create NAME --role operator" />
      </form>
    </main>
  );
}
