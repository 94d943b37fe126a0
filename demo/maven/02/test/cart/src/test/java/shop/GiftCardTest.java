package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.Test;

class GiftCardTest {
  @Test
  void paysPartOfATotal() {
    assertEquals(1499, GiftCard.due(1999, 500));
  }
}
