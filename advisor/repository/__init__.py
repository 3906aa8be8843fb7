"""The user's checkout: the code that findings point at, and what a pull request did to it."""
