package shop;

public final class GiftCard {
  public static long due(long cents, long balance) {
    return Math.max(0, cents - balance);
  }
}
