<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>shop</groupId>
    <artifactId>shop</artifactId>
    <version>1.0</version>
  </parent>
  <artifactId>cart</artifactId>
  <dependencies>
    <dependency>
      <groupId>shop</groupId>
      <artifactId>money</artifactId>
      <version>1.0</version>
    </dependency>
  </dependencies>
</project>
