'use strict';

const { resolve } = require('path');
const { line } = require('./report.cjs');

// Before that release a pattern is matched against a test's own title alone.
const MATCHES_SUITES = parseInt(process.versions.node, 10) >= 22;

// Only at its end does a parent say whether it is a suite or a test with subtests.
function* describe(node, file, above, test) {
  const titles = [...above, node.name];
  const { skip, todo, details } = node.end;
  const own = details.type === 'suite' ? undefined : {
    key: test ? test.key : (MATCHES_SUITES ? titles : [node.name]).join(' '),
    depth: titles.length,
  };

  for (const part of node.parts)
    yield* describe(part, file, titles, own || test);
  if ((own || (skip && !node.parts.length)) && skip !== 'test name does not match pattern')
    yield line({
      file, titles, key: own ? own.key : node.name, depth: test && test.depth,
      state: [skip, todo].some((mark) => mark !== undefined) ? 'skipped' : node.state,
      seconds: details.duration_ms / 1000,
    });
}

module.exports = async function* (events) {
  const open = [];
  const files = new Map();

  for await (const { type, data } of events) {
    if (type === 'test:start') {
      open.length = data.nesting;
      open.push({ name: data.name, parts: [] });
    }
    if ((type !== 'test:pass' && type !== 'test:fail') || !open[data.nesting])
      continue;

    const node = { ...open[data.nesting], end: data, state: type === 'test:pass' ? 'passed' : 'failed' };

    if (data.nesting) {
      open[data.nesting - 1].parts.push(node);
      continue;
    }
    if (files.get(data.file) !== 'failed')
      files.set(data.file, node.state);
    // A file that has no test, or that fails outside of one, comes as a test with its name.
    if (resolve(data.name) !== data.file)
      yield* describe(node, data.file, []);
  }
  for (const [file, state] of files)
    yield line({ file, state });
};
