/** The fields that a person fills in to start a run: its params and its id. */
export function RunFields({ params }: { params?: Record<string, string | null> }) {
  return (
    <>
      {Object.entries(params ?? {}).map(([name, value]) => (
        <label key={name} class="field">
          <span>
            <code>{name}</code> {value === null && <span class="faint">required</span>}
          </span>
          <textarea name={`param:${name}`} rows={1} required={value === null} defaultValue={value ?? ""} />
        </label>
      ))}
      <label class="field">
        <span>
          Run id <span class="faint">optional</span>
        </span>
        <input name="run" placeholder="Titan picks one" autocomplete="off" />
      </label>
    </>
  );
}

/** Reads RunFields. A param left at its default is not sent, as on the command line. */
export function readRunFields(form: FormData, declared?: Record<string, string | null>) {
  const params = Object.entries(declared ?? {})
    .map(([name, initial]) => [name, String(form.get(`param:${name}`) ?? initial), initial])
    .filter(([, value, initial]) => value !== initial);
  return { id: String(form.get("run") ?? "").trim() || undefined, params: Object.fromEntries(params) };
}
