// What the class's page and the term's share: their data, and how names are ordered and searched.
"use strict";
const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator(undefined, { numeric: true });
const data = JSON.parse(byId("table").textContent);

/** Returns the words of a text, in lower case and without accents, as search.py does. */
function foldWords(text) {
  const unaccented = text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "");
  const plain = unaccented.replace(/./gu, (letter) => data.letters[letter] ?? letter);
  return plain.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/** Returns a test of whether a student's `searchText` has every word of `query`. */
function searchFor(query) {
  const words = foldWords(query);
  return (student) => words.every((word) => student.searchText.includes(word));
}
