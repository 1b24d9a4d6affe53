// Keeps `modelkeep predict --jsonl` as a child process, and asks it 10,000 times, one request after another.
// It prints each answer, and then the median time of a round trip. It needs no packages.
//
//   node serve_from_node.mjs MODEL ROWS.jsonl [OPTIONS OF PREDICT]

import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

class Model {
  #child;
  // Answers come in the order of the requests, so a queue is enough to pair them.
  #waiting = [];
  #failure = null;

  constructor(path, options = []) {
    const stdio = ["pipe", "pipe", "inherit"];
    this.#child = spawn("modelkeep", ["predict", path, "-", "--jsonl", ...options], { stdio });
    createInterface({ input: this.#child.stdout }).on("line", (line) => {
      const { resolve, reject } = this.#waiting.shift();
      const answer = JSON.parse(line);
      if ("error" in answer) reject(new RangeError(answer.error));
      else resolve(answer);
    });
    this.#child.on("error", (error) => this.#fail(error));
    this.#child.on("close", (status, signal) => this.#fail(new Error(`modelkeep ended: ${signal ?? status}`)));
    // A write fails only if the child has gone, which "close" reports.
    this.#child.stdin.on("error", () => {});
  }

  // Any number of calls may be under way at once. A record that the model refuses gives a RangeError.
  predict(record) {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#child.stdin.write(JSON.stringify(record) + "\n");
      this.#waiting.push({ resolve, reject });
    });
  }

  close() {
    this.#child.stdin.end();
  }

  #fail(error) {
    this.#failure ??= error;
    for (const { reject } of this.#waiting.splice(0)) reject(this.#failure);
  }
}

const [path, rows, ...options] = process.argv.slice(2);
const records = readFileSync(rows, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const model = new Model(path, options);
const answers = [];
const times = [];
for (let i = 0; i < 10_000; i++) {
  const start = performance.now();
  try {
    answers.push(await model.predict(records[i % records.length]));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    answers.push({ refused: error.message });
  }
  times.push(performance.now() - start);
}
model.close();

console.log(answers.map((answer) => JSON.stringify(answer)).join("\n"));
console.log(`median round trip: ${times.sort((a, b) => a - b)[times.length / 2].toFixed(4)} ms`);
