// What the reporters for JavaScript share. They tell belljar each test's result.
'use strict';

const { relative } = require('path');

// Taken before a test can replace them.
const write = process.stdout.write.bind(process.stdout);
const { stringify } = JSON;
const start = process.cwd();

// What a C string or UTF-8 cannot hold, and with it all that a pattern should spell out.
const UNFIT = /[\p{Cc}\p{Cs}\u2028\u2029]/gu;
const spell = (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`;

// The line for a test with these titles, or without any for its file. `key` is the text that the
// framework matches its patterns against, and `depth` counts the titles of the test around it.
function line({ file, titles, key, depth, ...rest }) {
  const unit = file ? relative(start, file) : '';
  const name = (count) => [unit, ...titles.slice(0, count)].filter((each, i) => each || i)
    .join(' > ').replace(/[\0\p{Cs}]/gu, spell);
  const test = titles && {
    name: name(titles.length),
    key: key.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&').replace(UNFIT, spell),
    whole: depth ? name(depth) : undefined,
  };

  return `\x1ebelljar ${stringify({ unit, ...test, ...rest })}\n`;
}

module.exports = { line, send: (report) => write(line(report)) };
