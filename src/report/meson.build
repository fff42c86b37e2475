sources += files(
  'attempt-advice.c',
  'exposure.c',
  'findings.c',
  'hints.c',
  'host-probe.c',
  'junit.c',
  'record.c',
  'remedy.c',
  'report-attempts.c',
  'report.c',
  'result-file.c',
  'summary.c',
)
