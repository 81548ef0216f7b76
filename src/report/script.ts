/** Filters the timelines, and opens the one that a link leads to. The page can be read without it. */
export const SCRIPT = String.raw`
const filter = document.getElementById('filter');
const [search, standing, tally] = filter.children;
const noMatch = document.getElementById('no-match');
// These letters have no accent that Unicode could take off.
const LETTERS = { 'ß': 'ss', 'æ': 'ae', 'œ': 'oe', 'ø': 'o', 'ł': 'l', 'đ': 'd', 'ı': 'i', 'ς': 'σ' };
const fold = (text) =>
  text.normalize('NFKD').toLowerCase().replace(/[\u0300-\u036f]/g, '').replace(/[ßæœøłđıς]/g, (letter) => LETTERS[letter]);
const bare = (text) => text.replace(/[^\p{L}\p{M}\p{N}]/gu, '');
const rows = [...document.querySelectorAll('.pipeline')].map((row) => ({
  row,
  title: fold(row.querySelector('.title bdi').textContent),
  text: fold([row.textContent, ...[...row.querySelectorAll('a')].map((link) => link.getAttribute('href'))].join(' ')),
}));
let order = rows;

// '57', '#57', 'owner/repo#57', or any address within an issue or a pull request.
const NUMBER = /^#?(\d+)$|^[\w.-]+\/[\w.-]+#(\d+)$|^\S+\/\S+\/(?:issues|pull)\/(\d+)(?:[\/?#]|$)/;

// How well a word matches a row, or 0. The title outranks the rest.
// A short number is part of too many times, costs and hashes to look for it there.
function matcher(word) {
  const number = word.match(NUMBER)?.slice(1).find(Boolean);
  const letters = bare(word);
  if (!number) return ({ title, text }) => {
    if (letters && [...title.split(/\s+/), ...title.split(/[^\p{L}\p{M}\p{N}]+/u)].map(bare).includes(letters)) return 20;
    return (letters ? bare(title).includes(letters) : title.includes(word)) ? 10 : Number(text.includes(word));
  };
  const inTitle = new RegExp((word === number ? '(?<!\\d)' : '#') + number + '(?!\\d)');
  return ({ row, title, text }) => {
    if (row.dataset.number === number) return 300;
    if (row.dataset.pull === number) return 200;
    return inTitle.test(title) ? 20 : Number(word === number && word.length > 5 && text.includes(word));
  };
}

function applyFilter() {
  const matchers = fold(search.value).split(/\s+/).map(matcher);
  for (const entry of rows) {
    const scores = matchers.map((match) => match(entry));
    entry.score = scores.reduce((sum, score) => sum + score);
    entry.row.hidden = scores.includes(0) || !['', entry.row.dataset.standing].includes(standing.value);
  }
  const ranked = [...rows].sort((first, second) => second.score - first.score);
  if (ranked.some((entry, index) => entry !== order[index])) noMatch.before(...ranked.map(({ row }) => row));
  order = ranked;
  const shown = rows.filter(({ row }) => !row.hidden).length;
  tally.value = shown + ' of ' + rows.length;
  noMatch.hidden = shown > 0;
}

// Each entry of the browser's history keeps its own filter and open rows, for Back, Forward and Reload.
function save() {
  const open = rows.filter(({ row }) => row.open).map(({ row }) => row.id);
  history.replaceState({ search: search.value, standing: standing.value, open }, '');
}

function restore(saved) {
  search.value = saved.search;
  standing.selectedIndex = Math.max(0, [...standing.options].findIndex(({ value }) => value === saved.standing));
  for (const { row } of rows) row.open = saved.open.includes(row.id);
  applyFilter();
}

function reveal() {
  const row = document.getElementById(location.hash.slice(1));
  if (row?.matches('.pipeline')) {
    if (row.hidden) search.value = standing.value = '';
    applyFilter();
    row.open = true;
    row.scrollIntoView();
    row.firstElementChild.focus();
  }
  save();
}

filter.hidden = false;
filter.addEventListener('input', () => {
  applyFilter();
  save();
});
addEventListener('toggle', save, true);
addEventListener('popstate', ({ state }) => state && restore(state));
addEventListener('hashchange', () => history.state || reveal());
// A second click on the same link changes no hash.
addEventListener('click', ({ target }) => {
  if (target.getAttribute('href') === location.hash) setTimeout(reveal);
});
applyFilter();
if (history.state) restore(history.state);
else reveal();
`;
