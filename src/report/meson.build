sources += files(
  'advice.c',
  'attempt-advice.c',
  'exposure.c',
  'findings.c',
  'host-probe.c',
  'junit.c',
  'record.c',
  'remedy.c',
  'report-attempts.c',
  'report.c',
  'result-file.c',
  'summary.c',
)
