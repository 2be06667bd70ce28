import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    files: ["templates/static/*.js"],
    languageOptions: {
      sourceType: "script",
      globals: { ...globals.browser, KT: "readonly", Plotly: "readonly" },
    },
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      // Users' text must never be read as markup.
      "no-restricted-properties": ["error", { property: "innerHTML" }, { property: "insertAdjacentHTML" }],
    },
  },
];
