// What every view needs, and so is followed for as long as the page is open.
import { Store } from "../store";
import type { Sample } from "./protocol";
import { Query } from "./query";

export const approvals = new Query(
  "exec.approval.list",
  {},
  { events: ["exec.approval.requested", "exec.approval.resolved"] },
);
approvals.follow();

export const plottedMs = 120_000;
export const vitals = new Query("actors.status", {}, { everyMs: 1000 });
export const samples = new Store<Sample[]>([]);
vitals.follow();
vitals.watch(() => {
  const { data } = vitals.value;
  if (data)
    samples.set([...samples.value.filter(({ at }) => at < data.at && at >= data.at - plottedMs), data]);
});
