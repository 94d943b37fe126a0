package shop;

public final class Coupon {
  public static long apply(long cents, int percent) {
    return cents - Percent.of(cents, percent);
  }
}
