root: true
extends: eslint:recommended
env: {node: true, es2018: true}
parserOptions: {ecmaVersion: 2018}
overrides:
  - {files: '*.mjs', parserOptions: {sourceType: module}}
