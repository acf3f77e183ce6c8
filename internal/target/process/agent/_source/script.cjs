// Turns V8's ranges into edges and lines. V8 merges neighbouring ranges whose counts are equal, so a range is no steady
// name for a block. An edge is therefore a point in the text: where a line's code begins, or where a branch may.
"use strict";

const fs = require("node:fs");
const { SourceMap } = require("node:module");
const { fileURLToPath, pathToFileURL } = require("node:url");

/** @typedef {{path: string, lines: number[], reached: number[]}} FileCoverage */
/** @typedef {{offset: number, line: number, column: number}} Point */
/** @typedef {{file: string, line: number}} Place */

const codeStart = /[^\s{})\];,]/;
const comment = /^(\/\/|\/\*|\*( |\/|$)|#!)/;
const branch = /&&|\|\||\?\?|\?(?!\.)|(?<= ):|(?<=[;{)] ?)[\w$]|\b(?:else|case)\b/g;

/** @param {string} text */
function pointsOf(text) {
  /** @type {Point[]} */
  const points = [];
  let start = 0;
  text.split("\n").forEach((code, line) => {
    const first = code.search(codeStart);
    if (first >= 0 && !comment.test(code.slice(first, first + 2))) {
      const later = [...code.matchAll(branch)].map((found) => found.index).filter((column) => column > first);
      for (const column of [first, ...later]) points.push({ offset: start + column, line, column });
    }
    start += code.length + 1;
  });
  return points;
}

/**
 * FNV-1a, of a path without the scratch folder, which differs from process to process.
 * @param {string} file
 */
function hashOf(file) {
  const bytes = Buffer.from(file.replace(process.env.MCPFUZZ_SCRATCH ?? "", ""));
  return bytes.reduce((hash, byte) => Math.imul(hash ^ byte, 16777619), 2166136261);
}

/**
 * Returns a function that finds a point in the sources of a compiled file, if those are at hand.
 * @param {string} file
 * @param {string} text
 * @returns {((point: Point) => Place | undefined) | undefined}
 */
function sourceMapOf(file, text) {
  const link = /^\/\/# sourceMappingURL=(\S+)/.exec(text.slice(text.lastIndexOf("//# sourceMappingURL=")));
  if (!link) return undefined;
  try {
    const inline = link[1].startsWith("data:");
    const base = new URL(inline ? "" : link[1], pathToFileURL(file));
    const payload = JSON.parse(String(inline ? Buffer.from(link[1].split(",")[1], "base64") : fs.readFileSync(base)));
    const root = payload.sourceRoot ? payload.sourceRoot.replace(/\/?$/, "/") : "";
    /** @type {Map<string, string>} */
    const files = new Map();
    for (const source of payload.sources) {
      const url = new URL(root + source, base);
      if (url.protocol === "file:" && fs.existsSync(url)) files.set(source, fileURLToPath(url));
    }
    if (files.size === 0) return undefined;
    const map = new SourceMap(payload);
    return ({ line, column }) => {
      const found = map.findEntry(line, column);
      if (!("originalSource" in found) || found.generatedLine !== line) return undefined;
      const source = files.get(found.originalSource);
      return source ? { file: source, line: found.originalLine + 1 } : undefined;
    };
  } catch {
    return undefined; // the compiled file stands for itself
  }
}

class Script {
  /** @type {Set<string>} the ranges of the functions that V8 has named */
  functions = new Set();

  /**
   * @param {string} file
   * @param {string} text what V8 runs
   * @param {(file: string) => boolean} isOwn
   */
  constructor(file, text, isOwn) {
    const locate = sourceMapOf(file, text) ?? ((/** @type {Point} */ point) => ({ file, line: point.line + 1 }));
    // A bundle holds other people's code too.
    this.points = pointsOf(text).flatMap((point) => {
      const place = locate(point);
      return place && (place.file === file || isOwn(place.file)) ? [{ offset: point.offset, ...place }] : [];
    });
    this.hash = hashOf(file);
    this.reached = new Uint8Array(this.points.length);
    // The length of the innermost function around each point. V8 leaves out some functions that have not run.
    this.innermost = new Uint32Array(this.points.length).fill(2 ** 32 - 1);
  }

  /**
   * Returns the index of the first point at or after an offset.
   * @param {number} offset
   */
  indexOf(offset) {
    let [low, high] = [0, this.points.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.points[middle].offset < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /**
   * Adds to edges the points that ran.
   * @param {import("node:inspector").Profiler.FunctionCoverage[]} functions
   * @param {number[]} edges
   */
  record(functions, edges) {
    for (const { ranges } of functions) {
      const { startOffset, endOffset } = ranges[0];
      if (this.functions.has(`${startOffset}-${endOffset}`)) continue;
      this.functions.add(`${startOffset}-${endOffset}`);
      for (let i = this.indexOf(startOffset), end = this.indexOf(endOffset); i < end; i++) {
        this.innermost[i] = Math.min(this.innermost[i], endOffset - startOffset);
      }
    }
    const ran = new Uint8Array(this.points.length);
    for (const { ranges } of functions) {
      const length = ranges[0].endOffset - ranges[0].startOffset;
      for (const { startOffset, endOffset, count } of ranges) {
        for (let i = this.indexOf(startOffset), end = this.indexOf(endOffset); i < end; i++) {
          if (this.innermost[i] === length) ran[i] = count > 0 ? 1 : 0;
        }
      }
    }
    for (let i = ran.indexOf(1); i >= 0; i = ran.indexOf(1, i + 1)) {
      this.reached[i] = 1;
      edges.push((this.hash + i) >>> 0);
    }
  }

  /** @returns {FileCoverage[]} */
  lines() {
    /** @type {Map<string, FileCoverage>} */
    const files = new Map();
    this.points.forEach(({ file, line }, i) => {
      const covered = files.get(file) ?? { path: file, lines: [], reached: [] };
      files.set(file, covered);
      if (covered.lines.at(-1) !== line) covered.lines.push(line);
      if (this.reached[i] && covered.reached.at(-1) !== line) covered.reached.push(line);
    });
    return [...files.values()];
  }
}

module.exports = { Script };
