import type { IconNode } from "lucide";
import { h } from "preact";

/** Draws a Lucide icon. It is decoration: the text beside it carries the meaning. */
export function Icon({ of }: { of: IconNode }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      {of.map(([tag, attributes]) => h(tag, attributes))}
    </svg>
  );
}
