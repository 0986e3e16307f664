// What a status means for the page.

/** Of the statuses that an activity has had in a loop, the first of these colours it. */
const BY_URGENCY = ["Failed", "Interrupted", "InProgress", "Cancelled", "Succeeded", "Skipped"];

/** @param {{status: string}} run */
export function isOpen({ status }) {
  return status === "Queued" || status === "InProgress";
}

/** @param {Record<string, number>} counts */
export function leadingStatus(counts) {
  return BY_URGENCY.find((status) => counts[status]) ?? Object.keys(counts)[0] ?? "Pending";
}
