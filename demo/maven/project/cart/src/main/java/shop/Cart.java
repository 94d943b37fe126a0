package shop;

public final class Cart {
  public static long subtotal(long price, int quantity) {
    return Money.times(price, quantity);
  }
}
