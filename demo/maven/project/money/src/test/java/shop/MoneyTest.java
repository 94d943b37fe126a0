package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class MoneyTest {
  @Test
  void multiplies() {
    assertEquals(3998, Money.times(1999, 2));
  }
}
