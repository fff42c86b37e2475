import report from './report.cjs';

const STATES = { pass: 'passed', fail: 'failed' };

function timeOf({ startTime, duration } = {}) {
  return startTime ? { ended: (startTime + duration) / 1000, seconds: duration / 1000 } : {};
}

export default class {
  onInit({ config, version }) {
    // Before Vitest 2, which has this member, a test's full name starts with a nameless suite.
    this.start = version ? '' : ' ';
    this.pattern = config.testNamePattern;
  }

  walk(file, suite, above) {
    for (const task of suite.tasks) {
      const titles = [...above, task.name];
      const key = this.start + titles.join(' ');
      const state = STATES[task.result && task.result.state] || 'skipped';

      if (task.tasks)
        this.walk(file, task, titles);
      else if (state !== 'skipped' || !this.pattern || key.match(this.pattern))
        report.send({ file, titles, key, state, ...timeOf(task.result) });
    }
  }

  // Up to Vitest 3.
  onFinished(files = []) {
    for (const task of this.done ? [] : files) {
      const state = task.result && task.result.state === 'fail' ? 'failed' : 'passed';

      this.walk(task.filepath, task, []);
      report.send({ file: task.filepath, state, ...timeOf(task.result) });
    }
    this.done = true;
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((each) => each.task));
  }
}
