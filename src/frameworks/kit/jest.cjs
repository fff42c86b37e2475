'use strict';

const { send } = require('./report.cjs');

module.exports = class {
  constructor({ testNamePattern }) {
    this.pattern = new RegExp(testNamePattern || '', 'i');
  }

  onTestResult({ path: file }, { testResults, testExecError, perfStats }) {
    const whole = { ended: perfStats.end / 1000, seconds: (perfStats.end - perfStats.start) / 1000 };

    for (const { ancestorTitles, title, status, startAt, duration } of testResults) {
      const titles = [...ancestorTitles, title];
      const key = titles.join(' ');
      const state = status === 'passed' || status === 'failed' ? status : 'skipped';
      const time = startAt ? { ended: (startAt + duration) / 1000, seconds: duration / 1000 } : whole;

      if (state !== 'skipped' || this.pattern.test(key))
        send({ file, titles, key, state, ...time });
    }
    send({ file, state: testExecError ? 'failed' : 'passed', ...whole });
  }

  getLastError() {}
};
