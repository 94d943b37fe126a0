// The demo's feature, for each stack. A ticket's files are in `<stack>/<id>/`: its `test`, its `code`, and any `mend` or `stuck`.

export interface DemoTicket {
  id: string;
  title: string;
  after: string[];
  goal: string;
  criterion: string;
  /** Its first code fails the checks. */
  slip?: true;
  /** Its first code passes the checks, and the reviewer finds this. */
  finding?: string;
  /** In a pipeline, its first code is the `stuck` one, which the tester cannot mend until it has asked this. */
  stuck?: { question: string; evidence: string; options: string[] };
}

export interface Story {
  request: string;
  /** Where the cart is priced today. */
  cart: string;
  /** What a writer runs to try a test file. */
  tryTest(file: string): string;
  tickets: DemoTicket[];
}

const money = {
  title: "Money rounding",
  goal: "One place works out a percentage of an amount, to the nearest cent.",
  criterion: "10% of 19.99 is 2.00",
};
const coupons = {
  title: "Percent coupons",
  goal: "A shopper's coupon takes a percentage off the cart.",
  criterion: "10% off 19.99 is 17.99",
  slip: true as const,
};
const giftCards = {
  title: "Gift cards",
  goal: "A gift card pays for as much of a total as its balance allows.",
  criterion: "A 5.00 card on 19.99 leaves 14.99 to pay",
  finding: "A card worth more than the total makes the amount due negative. Use no more of it than the total.",
};

export const STORIES = {
  node: {
    request: "Let shoppers use coupons and gift cards, and show the result on the receipt.",
    cart: "src/cart.js",
    tryTest: (file) => `node --test --test-reporter=spec ${file}`,
    tickets: [
      { id: "01", after: [], ...money },
      { id: "02", after: ["01"], ...coupons },
      {
        id: "03",
        after: ["01"],
        title: "Tax rules",
        goal: "Tax is worked out by band.",
        criterion: "Standard tax on 17.99 is 3.60",
        stuck: {
          question: "Is the standard rate of tax 20%?",
          evidence: "The code says 19%, the test needs 20%, and the spec names no rate.",
          options: ["Yes: mend the code"],
        },
      },
      { id: "04", after: ["01"], ...giftCards },
      {
        id: "05",
        after: ["02", "04"],
        title: "Stacking",
        goal: "Checkout takes the coupon off first, and then lets the gift card pay.",
        criterion: "20.00 with 10% off and a 5.00 card leaves 13.00 to pay",
      },
      {
        id: "06",
        after: ["03", "05"],
        title: "Receipt",
        goal: "The receipt shows the price, its tax, and what is left to pay.",
        criterion: "The tax is on the price after the coupon",
      },
    ],
  },
  maven: {
    request: "Let shoppers use coupons and gift cards.",
    cart: "cart/src/main/java/shop/Cart.java",
    tryTest: (file) => `mvn -B -q test -pl ${file.split("/")[0]} -am`,
    tickets: [
      { id: "01", after: [], ...money },
      { id: "02", after: [], ...giftCards },
      { id: "03", after: ["01", "02"], ...coupons },
    ],
  },
} satisfies Record<string, Story>;

export type Stack = keyof typeof STORIES;

export const PIPELINE = `pipeline:
  nodes:
    - { id: planner, role: Plan the change in a few lines., read_only: true }
    - { id: coder, role: Make the change test first., depends_on: [planner] }
    - { id: reviewer, role: Review the change., depends_on: [coder] }
    - id: tester
      role: Run the tests and mend what fails.
      depends_on: [reviewer]
      loop: { max_iterations: 3, until: tests_pass }
`;
