// Upload a table and cross-validate a model: node dist/evaluate.js FILE TARGET ESTIMATOR
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import createClient from "openapi-fetch";
import type { components, paths } from "./foldwise.js";

const [path, target, estimator] = process.argv.slice(2);
const { FOLDWISE_URL, FOLDWISE_API_KEY } = process.env;
const api = createClient<paths>({
  baseUrl: FOLDWISE_URL,
  headers: FOLDWISE_API_KEY ? { Authorization: `Bearer ${FOLDWISE_API_KEY}` } : {},
});

function answer<T>(reply: { data?: T; error?: components["schemas"]["Problem"] }): T {
  if (reply.data === undefined) throw new Error(reply.error?.detail);
  return reply.data;
}

const form = new FormData();
form.set("file", new Blob([await readFile(path)]), basename(path));
const dataset = answer(
  await api.POST("/v1/datasets", { body: { file: path }, bodySerializer: () => form }),
);

const accepted = answer(
  await api.POST("/v1/jobs", {
    body: {
      kind: "cross_validation",
      dataset: dataset.id,
      target,
      models: [{ estimator }],
      resampling: { scheme: "kfold", folds: 5 },
    },
  }),
);
if (!("id" in accepted)) throw new Error("Only validate_only=true answers without a job.");

const params = { path: { id: accepted.id }, header: { Prefer: "wait=30" } };
let job = accepted;
while (job.status === "queued" || job.status === "running") {
  job = answer(await api.GET("/v1/jobs/{id}", { params }));
}
if (!job.report) throw new Error(job.error?.detail ?? `The job was ${job.status}.`);

for (const { metric, quantity, value, low, high } of job.report.estimates) {
  if (quantity === "test") console.log(JSON.stringify({ metric, value, low, high }));
}
