/** @type {import("stylelint").Config} */
export default {
  extends: ["stylelint-config-standard"],
  rules: {
    // A series of like rules, such as the tones of a bar, reads best as one line each.
    "declaration-block-single-line-max-declarations": 3,
    // It pairs any two selectors that end alike, even in components that never nest.
    "no-descending-specificity": null,
    // Half pixels in rem take five places: 13.5px is 0.84375rem.
    "number-max-precision": 5,
  },
};
