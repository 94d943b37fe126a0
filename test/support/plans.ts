// Plans and evidence on disk, as people and planners write them.
import { join } from "node:path";
import { readPlan } from "../../src/plans/read-plan.ts";
import { scratchFolder, writeFiles } from "./repository.ts";

/** A feature's folder, called `cart`, that holds `files`. */
export function planFolder(files) {
  const dir = join(scratchFolder(), "cart");
  writeFiles(dir, files);
  return dir;
}

export const planOf = (files, path = "") => readPlan(join(planFolder(files), path));

/** `01; 02<01; 03<01,02` */
export const graphOf = (plan) =>
  plan.tickets.map(({ id, blockers }) => (blockers.length > 0 ? `${id}<${blockers}` : id)).join("; ");

export const EVIDENCE = `# Evidence

## Facts
- Prices are whole cents. (source: src/money.ts:4)

## Failed look-ups
- L1: Sought the rounding policy; the wiki needs a login.

## Unknowns
- U1: Whether two coupons may be combined.
- U2: Whether tax comes before a discount.

## Questions
- May a cart use two coupons? (U1)
`;

export const EVIDENCE_ZH = `# 优惠券问题调研

## 一、事实
- 价格以分为单位（来源：金额模块）

## 二、失败的查找
无

## 三、未知项
- U1：两张优惠券能否叠加。

## 四、向用户提出的问题
- 可以同时用两张吗？（U1）
`;
