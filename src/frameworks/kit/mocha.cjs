'use strict';

const { send } = require('./report.cjs');

// Its config may ask for that, and old releases have no option against it.
function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

module.exports = function (runner) {
  const files = new Map();
  const waiting = new Set();
  const fileOf = (each) => each && (each.file || fileOf(each.parent));
  const report = (state) => (test) => {
    const file = fileOf(test);

    waiting.delete(test);
    if (file && (state === 'failed' || !files.has(file)))
      files.set(file, state === 'failed' ? state : 'passed');
    if (test.type !== 'hook')
      send({ file, titles: test.titlePath(), key: test.fullTitle(), state,
             seconds: test.duration / 1000 || 0 });
  };

  neverBail(runner.suite);
  runner.on('pass', report('passed'));
  runner.on('fail', report('failed'));
  runner.on('pending', report('skipped'));
  runner.on('start', () => runner.suite.eachTest((test) => {
    if (runner.grepTotal({ eachTest: (each) => each(test) }))
      waiting.add(test);
  }));
  runner.on('end', () => {
    waiting.forEach(report('failed')); // a hook that fails keeps these from running
    files.forEach((state, file) => send({ file, state }));
  });
};
