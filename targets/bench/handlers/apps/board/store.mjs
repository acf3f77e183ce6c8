// The cards, which live as long as the process.

import { randomUUID } from "node:crypto";

/**
 * @typedef {object} Card
 * @property {string} id
 * @property {string} title
 * @property {string} column
 * @property {number} points
 * @property {string[]} assignees
 * @property {string[]} comments
 * @property {Record<string, string[]>} checklists
 */

const maxCards = 2000;
const maxItems = 100;

/** @type {Map<string, Card>} */
export const cards = new Map();

/**
 * The ids of the latest deleted cards, for a better message than "no such card".
 * @type {Set<string>}
 */
const deleted = new Set();

/** @param {Omit<Card, "id">} fields */
export function addCard(fields) {
  if (cards.size >= maxCards) throw new Error("The board is full; delete a card first.");
  const card = { id: randomUUID(), ...fields };
  cards.set(card.id, card);
  return card;
}

/** @param {string} id */
export const isKnown = (id) => cards.has(id) || deleted.has(id);

/** @param {string} id */
export function getCard(id) {
  const card = cards.get(id);
  if (!card) throw new Error(deleted.has(id) ? `Card ${id} has been deleted.` : `Card ${id} not found.`);
  return card;
}

/** @param {string} id */
export function deleteCard(id) {
  cards.delete(getCard(id).id);
  deleted.add(id);
  const [oldest] = deleted;
  if (deleted.size > maxCards) deleted.delete(oldest);
}

/**
 * @param {unknown[]} list
 * @param {string} what
 */
export function checkRoom(list, what) {
  if (list.length >= maxItems) throw new Error(`A card has at most ${maxItems} ${what}.`);
}
