package shop;

public final class GiftCard {
  public static long due(long cents, long balance) {
    return cents - balance;
  }
}
