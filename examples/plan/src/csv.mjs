export const toCsv = () => ''
