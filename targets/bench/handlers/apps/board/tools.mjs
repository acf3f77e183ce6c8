// The board's tools.

import { appendFile } from "node:fs/promises";
import { z } from "zod";
import { bug } from "./bugs.mjs";
import { addCard, cards, checkRoom, deleteCard, getCard, isKnown } from "./store.mjs";

/** @typedef {import("./store.mjs").Card} Card */

const cardId = z.string().max(64).describe("The id of the card");
const column = z.enum(["todo", "doing", "review", "done"]);
const title = z.string().min(1).max(200);
const points = z.int().min(0).max(100).describe("The estimate, in story points");
const name = z.string().min(1).max(80);

const reads = { readOnlyHint: true };
const repeatable = { idempotentHint: true };

/** @param {string} text */
const say = (text) => ({ content: [{ type: /** @type {const} */ ("text"), text }] });

/** @param {Record<string, unknown>} value */
const structured = (value) => ({ ...say(JSON.stringify(value)), structuredContent: value });

/** @param {string} [column] */
const cardsIn = (column) => [...cards.values()].filter((card) => !column || card.column === column);

/**
 * The log is a convenience, so a folder that cannot be written to does not fail the call.
 * @param {string} line
 */
const logActivity = (line) => appendFile("activity.log", `${line}\n`).catch(() => {});

/** @param {import("@modelcontextprotocol/server").McpServer} server */
export function addTools(server) {
  addCardTools(server);
  addDetailTools(server);
  addBoardTools(server);
}

/** @param {import("@modelcontextprotocol/server").McpServer} server */
function addCardTools(server) {
  server.registerTool(
    "create_card",
    { description: "Create a card.", inputSchema: z.object({ title, column: column.default("todo"), points: points.default(1) }) },
    (fields) => {
      const checklists = bug("prototype-key") ? {} : Object.create(null);
      const card = addCard({ ...fields, assignees: [], comments: [], checklists });
      return say(`Created card ${card.id} in ${card.column}.`);
    },
  );
  server.registerTool(
    "get_card",
    { description: "Get a card, with its assignees, comments and checklists.", inputSchema: z.object({ cardId }), annotations: reads },
    ({ cardId }) => say(JSON.stringify(getCard(cardId))),
  );
  server.registerTool(
    "update_card",
    {
      description: "Change the title or the estimate of a card.",
      inputSchema: z.object({ cardId, title: title.optional(), points: points.optional() }),
      annotations: repeatable,
    },
    ({ cardId, title, points }) => {
      const card = getCard(cardId);
      card.title = title ?? card.title;
      card.points = points ?? card.points;
      return say(`Updated card ${cardId}.`);
    },
  );
  server.registerTool(
    "move_card",
    { description: "Move a card to a column.", inputSchema: z.object({ cardId, column }), annotations: repeatable },
    ({ cardId, column }) => {
      const card = bug("after-delete") && isKnown(cardId) ? /** @type {Card} */ (cards.get(cardId)) : getCard(cardId);
      card.column = column;
      return say(`Card ${cardId} is in ${column}.`);
    },
  );
  server.registerTool(
    "delete_card",
    { description: "Delete a card.", inputSchema: z.object({ cardId }), annotations: { destructiveHint: true } },
    ({ cardId }) => {
      deleteCard(cardId);
      return say(`Deleted card ${cardId}.`);
    },
  );
}

/** @param {import("@modelcontextprotocol/server").McpServer} server */
function addDetailTools(server) {
  server.registerTool(
    "assign_card",
    { description: "Assign a person to a card.", inputSchema: z.object({ cardId, person: name }), annotations: repeatable },
    ({ cardId, person }) => {
      const { assignees } = getCard(cardId);
      if (bug("idempotent") || !assignees.includes(person)) {
        checkRoom(assignees, "assignees");
        assignees.push(person);
      }
      return say(`${person} works on card ${cardId}.`);
    },
  );
  server.registerTool(
    "add_comment",
    { description: "Comment on a card.", inputSchema: z.object({ cardId, text: z.string().min(1).max(1000) }) },
    async ({ cardId, text }) => {
      const card = getCard(cardId);
      checkRoom(card.comments, "comments");
      const comments = [...card.comments, text];
      if (bug("lost-write")) {
        await logActivity(`comment on ${cardId}`);
        card.comments = comments;
      } else {
        card.comments = comments;
        await logActivity(`comment on ${cardId}`);
      }
      return say(`Added a comment to card ${cardId}.`);
    },
  );
  server.registerTool(
    "add_checklist_item",
    {
      description: "Add an item to a checklist of a card. A new name starts a new checklist.",
      inputSchema: z.object({ cardId, checklist: name.describe("The name of the checklist"), item: title }),
    },
    ({ cardId, checklist, item }) => {
      const { checklists } = getCard(cardId);
      checkRoom(Object.values(checklists).flat(), "checklist items");
      (checklists[checklist] ??= []).push(item);
      return say(`Added an item to card ${cardId}.`);
    },
  );
}

/** @param {import("@modelcontextprotocol/server").McpServer} server */
function addBoardTools(server) {
  server.registerTool(
    "list_cards",
    {
      description: "List the newest 50 cards of the board, or of one column.",
      inputSchema: z.object({ column: column.optional() }),
      outputSchema: z.object({ total: z.int(), cards: z.array(z.object({ id: z.string(), title: z.string(), column })) }),
      annotations: reads,
    },
    ({ column }) => {
      const all = cardsIn(column).reverse();
      return structured({ total: all.length, cards: all.slice(0, 50).map(({ id, title, column }) => ({ id, title, column })) });
    },
  );
  server.registerTool(
    "column_stats",
    {
      description: "Count the cards of a column, and give their mean estimate.",
      inputSchema: z.object({ column }),
      outputSchema: z.object({ cards: z.int(), meanPoints: bug("output-schema") ? z.int() : z.number() }),
      annotations: reads,
    },
    ({ column }) => {
      const all = cardsIn(column);
      return structured({ cards: all.length, meanPoints: all.reduce((sum, card) => sum + card.points, 0) / (all.length || 1) });
    },
  );
  server.registerTool(
    "clear_done",
    { description: "Delete every card that is done.", inputSchema: z.object({}), annotations: { destructiveHint: true, ...repeatable } },
    () => {
      const done = cardsIn("done");
      const log = bug("stdout") ? console.log : console.error;
      for (const card of done) {
        log(`clearing ${card.id}`);
        deleteCard(card.id);
      }
      return say(`Cards cleared: ${done.length}.`);
    },
  );
  server.registerTool(
    "check_branch_name",
    {
      description: "Check that a branch name is words joined by hyphens, such as fix-login-page.",
      inputSchema: z.object({ branch: z.string().max(200) }),
      annotations: reads,
    },
    ({ branch }) => {
      const pattern = bug("backtracking") ? /^([a-z0-9]+-?)+$/i : /^[a-z0-9]+(-[a-z0-9]+)*$/i;
      return say(pattern.test(branch) ? "The name follows the convention." : "Use letters and digits, joined by hyphens.");
    },
  );
}
