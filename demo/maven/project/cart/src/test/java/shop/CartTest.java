package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class CartTest {
  @Test
  void pricesALine() {
    assertEquals(3998, Cart.subtotal(1999, 2));
  }
}
