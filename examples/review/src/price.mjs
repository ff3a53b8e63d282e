export const cents = (price) => Math.round(Number(price) * 100)
