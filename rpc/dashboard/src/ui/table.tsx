import { ChevronRight, ChevronsLeft } from "lucide";
import type { ComponentChildren } from "preact";
import { useLive } from "../api/live";
import type { Page } from "../api/views";
import { amended, type Query, useParameter } from "../location";
import { Icon } from "./icon";
import { Loaded, Warning } from "./page";

/** A heading, how to draw the cell of a row, and the class of the column. */
export type Column<T> = [string, (row: T) => ComponentChildren, ("right" | "wide" | "fit")?];

interface TableProps<T> {
  rows: T[];
  rowKey: (row: T) => string | number;
  columns: Column<T>[];
}

export function Table<T>({ rows, rowKey, columns }: TableProps<T>) {
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {columns.map(([heading, , kind]) => (
              <th key={heading} scope="col" class={kind}>
                {heading || <span class="unseen">Actions</span>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {columns.map(([heading, cell, kind]) => (
                <td key={heading} class={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Links to the first and the next page. The cursor is in the URL, so Back leads to the previous one. */
export function Pager({ parameter, next }: { parameter: string; next?: string }) {
  const cursor = useParameter(parameter);
  if (!cursor && !next) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {cursor && (
        <a class="button small" href={amended({ [parameter]: "" })}>
          <Icon of={ChevronsLeft} />
          First page
        </a>
      )}
      {next && (
        <a class="button small" href={amended({ [parameter]: next })}>
          Next page
          <Icon of={ChevronRight} />
        </a>
      )}
    </nav>
  );
}

interface PagedProps<T> {
  route: string;
  query?: Query;
  /** The parameter of the page's URL that holds the cursor. */
  parameter?: string;
  empty: ComponentChildren;
  children: (items: T[]) => ComponentChildren;
}

/** Keeps one page of a list of the API current. */
export function Paged<T>({ route, query, parameter = "cursor", empty, children }: PagedProps<T>) {
  const live = useLive<Page<T>>(route, { limit: 25, ...query, cursor: useParameter(parameter) });
  return (
    <Loaded live={live}>
      {({ items, next, warning }) => (
        <>
          <Warning text={warning} />
          {items.length > 0 ? children(items) : !next && empty}
          <Pager parameter={parameter} next={next} />
        </>
      )}
    </Loaded>
  );
}

/** A row of links that set one parameter of the URL, and go back to the first page. */
export function Choices(props: { label: string; parameter: string; choices: [string, ComponentChildren][] }) {
  const current = useParameter(props.parameter);
  return (
    <nav class="choices" aria-label={props.label}>
      {props.choices.map(([value, label]) => (
        <a key={value} href={amended({ [props.parameter]: value, cursor: "" })} aria-current={value === current}>
          {label}
        </a>
      ))}
    </nav>
  );
}
