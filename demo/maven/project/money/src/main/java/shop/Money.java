package shop;

public final class Money {
  public static long times(long cents, int quantity) {
    return Math.multiplyExact(cents, quantity);
  }
}
