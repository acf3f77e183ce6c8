// The variable BUGS switches on the mistakes that the benchmark looks for.

const bugs = (process.env.BUGS ?? "").split(",");

/** @param {string} id */
export const bug = (id) => bugs.includes(id) || bugs.includes("all");
