import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error", "no-eval": "error" },
  },
  // These run under Node, and the browser tests among them also pass functions to the page.
  { files: ["**/*.mjs"], languageOptions: { globals: globals.node } },
];
